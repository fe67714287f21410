#include "reelfeed/process.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>

#include "reelfeed/shard.hpp"
#include "run/batched_function.hpp"
#include "tensor/caller_scope.hpp"

namespace reelfeed {

std::string describe_function(const ProcessOptions& options) {
  if (!options.function) return "";
  return fmt::format(
      "{} on {} {}, mean [{}], std [{}]{}", options.function_name,
      std::array{"uint8", "float16", "bfloat16", "float32"}.at(static_cast<int>(options.dtype)),
      options.layout, fmt::join(options.mean, ", "), fmt::join(options.std, ", "),
      options.function_version.empty() ? "" : ", fn_version " + options.function_version);
}

RunReport process(const ProcessOptions& options, const RunObserver& observer) {
  return process(options, Settings(options.run), observer);
}

RunReport process(const ProcessOptions& options, Settings settings, const RunObserver& observer) {
  const Shard shard = choose_shard(options.shard, options.shards);
  CallQueue calls;
  BatchedFunction function(options, settings, calls);
  settings.shard = shard.index;
  settings.shards = shard.count;
  settings.prefer_current_gpu();
  if (options.function) {
    settings.function = &function;
    settings.function_name = describe_function(options);
  }
  // The run has a thread of its own, so that this one is always free to call the function.
  RunObserver forwarded;
  forwarded.on_progress = [&](const Progress& progress) {
    bool goes_on = true;
    calls.call([&] { goes_on = !observer.on_progress || observer.on_progress(progress); });
    return goes_on;
  };
  if (observer.on_task) {
    forwarded.on_task = [&](const TaskRecord& task) {
      calls.call([&] { observer.on_task(task); });
    };
  }
  const CallerScope inside(settings.device == DeviceChoice::cpu ? Tensor::kHost
                                                                : settings.gpu.value_or(0));
  auto report = std::async(std::launch::async, [&] {
    const auto close = [](CallQueue* served) { served->close(); };
    const std::unique_ptr<CallQueue, decltype(close)> closing(&calls, close);
    return run(settings, forwarded, HostShare::from_environment());
  });
  if (const std::exception_ptr failure = calls.serve()) {
    report.wait();
    std::rethrow_exception(failure);
  }
  return report.get();
}

}  // namespace reelfeed
