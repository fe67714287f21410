#include "reelfeed/curate.hpp"

#include "core/host.hpp"
#include "curate/curator.hpp"
#include "reelfeed/shard.hpp"
#include "run/frame_function.hpp"

namespace reelfeed {

RunReport curate_here(const Curation& curation, const RunObserver& observer) {
  const auto run_here = [](CurationPass, const Settings& settings, const RunObserver& watcher) {
    return run(settings, watcher, {usable_cores()});
  };
  return lead_curation(curation, run_here, observer);
}

RunReport curate(const RunOptions& run, const CurateOptions& options, const RunObserver& observer) {
  return curate_here(Curation({run}, options), observer);
}

RunReport curate(const ProcessOptions& process, const CurateOptions& options,
                 const RunObserver& observer) {
  std::ignore = choose_shard(process.shard, process.shards);
  ProcessOptions plain = process;
  plain.function = nullptr;
  const auto run_here = [&](CurationPass pass, const Settings& settings,
                            const RunObserver& watcher) {
    return reelfeed::process(pass == CurationPass::write ? process : plain, settings, watcher);
  };
  return lead_curation(Curation(process, options), run_here, observer);
}

}  // namespace reelfeed
