#include "reelfeed/error.hpp"
#include "storage/gpu_port.hpp"

namespace reelfeed {
namespace {

[[noreturn]] void refuse_gpu_reads() {
  throw DeviceError("this build has no CUDA, so it reads to host memory only");
}

}  // namespace

void require_gpu(int /*gpu*/) { refuse_gpu_reads(); }

std::unique_ptr<GpuPort> open_gpu_port(int /*gpu*/) { refuse_gpu_reads(); }

std::unique_ptr<GpuFile> open_gpu_file(int /*fd*/) { refuse_gpu_reads(); }

}  // namespace reelfeed
