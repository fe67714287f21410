#include "reelfeed/cluster.hpp"

#include <cstdlib>
#include <future>

#include "cluster/launcher.hpp"
#include "cluster/master.hpp"
#include "cluster/passes.hpp"
#include "cluster/worker.hpp"
#include "pack/packer.hpp"

namespace reelfeed {

struct Cluster::Impl {
  std::optional<RunReport> run(const MakeSettings& make_settings, const RunObserver& observer) {
    if (transport->rank() != 0) {
      work_for_master(*transport, make_settings);
      return std::nullopt;
    }
    Master master(*transport);
    try {
      RunReport report = master.run(make_settings, observer);
      stalled = !master.all_left();
      return report;
    } catch (...) {
      stalled = !master.all_left();
      throw;
    }
  }

  std::optional<RunReport> curate(const MakeCuration& make_curation, const RunObserver& observer) {
    if (transport->rank() == 0) return lead_passes(*transport, make_curation, observer, stalled);
    follow_passes(*transport, make_curation);
    return std::nullopt;
  }

  std::unique_ptr<Transport> transport;
  bool stalled = false;
};

Cluster::Cluster(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Cluster::~Cluster() = default;

std::unique_ptr<Cluster> Cluster::join() {
  undo_default_binding();
  auto transport = connect_to_launcher();
  if (!transport) return nullptr;
  return std::unique_ptr<Cluster>(new Cluster(std::make_unique<Impl>(Impl{std::move(transport)})));
}

bool Cluster::is_master() const { return impl_->transport->rank() == 0; }

std::optional<RunReport> Cluster::run(const RunOptions& options, const RunObserver& observer) {
  return impl_->run([&] { return Settings(options); }, observer);
}

std::optional<PackReport> Cluster::pack(const PackOptions& options, const RunObserver& observer) {
  if (options.writes_shards()) {
    auto run = impl_->curate([&] { return packed_shards(options); }, observer);
    return run ? std::optional(report_of_shards(std::move(*run))) : std::nullopt;
  }
  Packer packer(options);
  auto report = impl_->run([&] { return packer.settings(); }, observer);
  if (!report) return std::nullopt;
  return packer.conclude(std::move(*report), observer);
}

std::optional<RunReport> Cluster::curate(const RunOptions& run, const CurateOptions& options,
                                         const RunObserver& observer) {
  return impl_->curate([&] { return Curation({run}, options); }, observer);
}

void Cluster::leave(int status) {
  const int aborted = status == 0 ? kStalledStatus : status;
  if (impl_->stalled) impl_->transport->abort(aborted);
  // A rank can also stall after its Bye. Exiting without MPI_Finalize then ends the whole job.
  // A rank that can start no thread goes without this watchdog.
  std::promise<void> finalized;
  const auto watchdog = std::async(
      std::launch::async | std::launch::deferred,
      [&, master = is_master(), done = finalized.get_future()] {
        if (master && done.wait_for(std::chrono::seconds(30)) == std::future_status::timeout)
          std::_Exit(aborted);
      });
  while (impl_->transport->busy()) impl_->transport->poll();
  impl_->transport->finalize();
  finalized.set_value();
}

}  // namespace reelfeed
