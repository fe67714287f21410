#include "binding.hpp"

namespace reelfeed::python {
namespace {

/// `given` has the fields of ProcessOptions, RunOptions and Selection. Returns the report's JSON.
std::string run_process(const nb::dict& given) {
  ProcessOptions options;
  RunOptions& run = options.run;
  set_decode_options(nb::cast<nb::dict>(given["decoding"]), run);
  run.inputs = to_file_texts(given["inputs"]);
  run.output = to_file_text(given["output"]);
  run.index_cache = to_file_text(given["index_cache"]);
  run.existing = static_cast<Existing>(nb::cast<int>(given["existing"]));
  if (!given["frames"].is_none())
    run.selection.frames = Slice::parse(nb::cast<std::string>(given["frames"]));
#define REELFEED_FIELD(owner, name) set_option(given, #name, (owner).name)
  REELFEED_FIELD(run, ops);
  REELFEED_FIELD(run.selection, fps);
  REELFEED_FIELD(run.selection, count);
  REELFEED_FIELD(run.selection, start);
  REELFEED_FIELD(run.selection, end);
  REELFEED_FIELD(run, quality);
  REELFEED_FIELD(run, codec);
  REELFEED_FIELD(run, crf);
  REELFEED_FIELD(run, preset);
  REELFEED_FIELD(run, gop);
  REELFEED_FIELD(run, audio);
  REELFEED_FIELD(run, rate);
  REELFEED_FIELD(run, memory_bytes);
  REELFEED_FIELD(run, keep_going);
  REELFEED_FIELD(run, depth);
  REELFEED_FIELD(options, function_name);
  REELFEED_FIELD(options, batch_size);
  REELFEED_FIELD(options, dtype);
  REELFEED_FIELD(options, layout);
  REELFEED_FIELD(options, mean);
  REELFEED_FIELD(options, std);
  REELFEED_FIELD(options, shard);
  REELFEED_FIELD(options, shards);
#undef REELFEED_FIELD
  const nb::object function = given["function"];
  if (!function.is_none()) {
    options.function = [call = nb::handle(function)](const FrameBatch& batch) {
      const Locked locked;
      return import_frames(call_back(
          call, nb::make_tuple(Tensor(batch.frames), from_file_text(batch.input), batch.numbers)));
    };
  }
  const auto go_on = [](const Progress&) {
    check_signals();
    return true;
  };
  const Unlocked unlocked;
  return process(options, {go_on}).to_json();
}

}  // namespace

void bind_process(nb::module_& module) { module.def("process", run_process); }

}  // namespace reelfeed::python
