#include "binding.hpp"
#include "reelfeed/curate.hpp"
#include "reelfeed/pack.hpp"

namespace reelfeed::python {
namespace {

#define REELFEED_FIELD(owner, name) set_option(given, #name, (owner).name)

/// The options that process() and pack() both take.
RunOptions common_run_options(const nb::dict& given) {
  RunOptions run;
  set_decode_options(nb::cast<nb::dict>(given["decoding"]), run);
  run.inputs = to_file_texts(given["inputs"]);
  run.output = to_file_text(given["output"]);
  run.existing = static_cast<Existing>(nb::cast<int>(given["existing"]));
  REELFEED_FIELD(run.selection, fps);
  REELFEED_FIELD(run, crf);
  REELFEED_FIELD(run, preset);
  REELFEED_FIELD(run, gop);
  REELFEED_FIELD(run, audio);
  REELFEED_FIELD(run, rate);
  REELFEED_FIELD(run, memory_bytes);
  REELFEED_FIELD(run, keep_going);
  return run;
}

bool go_on(const Progress& /*progress*/) {
  check_signals();
  return true;
}

/// `given` has the fields of PackOptions. Returns the report's JSON.
std::string run_pack(const nb::dict& given) {
  PackOptions options{common_run_options(given)};
  REELFEED_FIELD(options, size);
  REELFEED_FIELD(options, shard_bytes);
  REELFEED_FIELD(options, fast_decode);
  const Unlocked unlocked;
  return pack(options, {go_on}).to_json();
}

/// `given` has the fields of ProcessOptions, RunOptions and Selection. Returns the report's JSON.
std::string run_process(const nb::dict& given) {
  ProcessOptions options{common_run_options(given)};
  RunOptions& run = options.run;
  run.index_cache = to_file_text(given["index_cache"]);
  if (!given["frames"].is_none())
    run.selection.frames = Slice::parse(nb::cast<std::string>(given["frames"]));
  REELFEED_FIELD(run, ops);
  REELFEED_FIELD(run.selection, count);
  REELFEED_FIELD(run.selection, start);
  REELFEED_FIELD(run.selection, end);
  REELFEED_FIELD(run.selection, keyframes);
  REELFEED_FIELD(run, quality);
  REELFEED_FIELD(run, codec);
  REELFEED_FIELD(run, depth);
  REELFEED_FIELD(options, function_name);
  REELFEED_FIELD(options, function_version);
  REELFEED_FIELD(options, batch_size);
  REELFEED_FIELD(options, dtype);
  REELFEED_FIELD(options, layout);
  REELFEED_FIELD(options, mean);
  REELFEED_FIELD(options, std);
  REELFEED_FIELD(options, shard);
  REELFEED_FIELD(options, shards);
  CurateOptions curation;
  curation.clips = to_file_text(given["clips"]);
  curation.manifest = to_file_text(given["manifest"]);
  curation.contact_sheet = to_file_text(given["contact_sheet"]);
  REELFEED_FIELD(curation, split);
  REELFEED_FIELD(curation.lengths, min_length);
  REELFEED_FIELD(curation.lengths, max_length);
  REELFEED_FIELD(curation, drop);
  REELFEED_FIELD(curation, copy);
  REELFEED_FIELD(curation, shard_bytes);
  REELFEED_FIELD(curation, shard_format);
#undef REELFEED_FIELD
  const nb::object function = given["function"];
  if (!function.is_none()) {
    options.function = [call = nb::handle(function),
                        arrays = nb::cast<bool>(given["arrays"])](const FrameBatch& batch) {
      const Locked locked;
      const nb::object result = call_back(
          call, nb::make_tuple(Tensor(batch.frames), from_file_text(batch.input), batch.numbers));
      return arrays ? FunctionResult{nb::cast<Tensor>(result)} : import_frames(result);
    };
  }
  const Unlocked unlocked;
  return (needs_curation(run, curation) ? curate(options, curation, {go_on})
                                        : process(options, {go_on}))
      .to_json();
}

}  // namespace

void bind_process(nb::module_& module) {
  module.def("process", run_process);
  module.def("pack", run_pack);
}

}  // namespace reelfeed::python
