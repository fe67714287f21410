#include "runtime/device_choice.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "core/arithmetic.hpp"
#include "core/host.hpp"
#include "core/per_process.hpp"

namespace reelfeed {
namespace {

std::atomic<Device*> substitute{nullptr};

/// Why a GPU could not be started, by the ordinal that was asked for. Trying again would be slow,
/// and could put equal calls on different devices.
struct StartFailures {
  std::mutex mutex;
  std::map<std::optional<int>, std::string> by_gpu;
};

}  // namespace

HostShare HostShare::from_environment() {
  const int ranks = reelfeed::local_ranks();
  return {std::max(usable_cores() / ranks, 1), reelfeed::local_rank(), ranks};
}

ChosenDevice choose_device(const DecodeOptions& options, int rank) {
  if (options.device == DeviceChoice::cpu) {
    return {&cpu_device(), options.name("device") + " cpu was given"};
  }
  if (Device* device = substitute) return {device};
  const auto open = [&]() -> ChosenDevice {
    return {&cuda_device(options.gpu ? *options.gpu : rank % visible_gpus())};
  };
  if (options.device == DeviceChoice::cuda) return open();
  auto& failures = per_process<StartFailures>();
  const std::lock_guard lock(failures.mutex);
  try {
    if (!failures.by_gpu.contains(options.gpu)) return open();
  } catch (const DeviceError& error) {
    failures.by_gpu[options.gpu] = error.what();
  }
  return {&cpu_device(), failures.by_gpu[options.gpu]};
}

int ranks_on_gpu(const HostShare& share, int ordinal, bool named, int visible, int installed) {
  // Each rank may have been given a GPU of its own, by name or by hiding the others.
  if (!share.same_gpus) return divide_up(share.local_ranks, std::max(visible, installed));
  return named ? share.local_ranks : divide_up(share.local_ranks - ordinal, visible);
}

void substitute_gpu(Device* device) { substitute = device; }

}  // namespace reelfeed
