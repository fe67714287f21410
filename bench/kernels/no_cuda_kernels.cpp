#include "bench/kernels/device.hpp"

namespace reelfeed::bench {

std::unique_ptr<KernelDevice> open_gpu_kernels(int /*ordinal*/) {
  throw DeviceError("this build has no CUDA");
}

}  // namespace reelfeed::bench
