#pragma once
#include "device/device.hpp"
#include "runtime/decode_options.hpp"

namespace reelfeed {

/// The part of its machine that a process may use.
struct HostShare {
  /// For a process that torchrun, or the like, may have started beside others.
  static HostShare from_environment();

  int cores = 1;
  int local_rank = 0;  ///< Among the processes on this machine.
  int local_ranks = 1;
  /// Whether all of them are known to have the same options and to see the same GPUs.
  bool same_gpus = false;
};

struct ChosenDevice {
  Device* device = &cpu_device();
  std::string why_cpu{};  ///< Empty for a GPU.
};

/// Opens the device that the options ask for. With `auto` and no usable GPU, that is the CPU, and
/// stays so for later calls. A machine's ranks take its GPUs in turn. Throws DeviceError.
ChosenDevice choose_device(const DecodeOptions& options, int rank);

/// How many of a machine's ranks use the GPU `ordinal`, if this rank sees `visible` of the
/// `installed` GPUs. `named` says that its options name the GPU.
int ranks_on_gpu(const HostShare& share, int ordinal, bool named, int visible, int installed);

/// Makes choose_device() give this device in place of any GPU, or the real ones again for null.
/// It lets tests run the rules for GPUs on a machine that has none.
void substitute_gpu(Device* device);

}  // namespace reelfeed
