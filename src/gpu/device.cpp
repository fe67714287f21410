#include "gpu/device.hpp"

#include <fmt/core.h>

#include <array>

#include "gpu/check.hpp"

namespace reelfeed::gpu {
namespace {

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

int driver_version() {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}

}  // namespace

int device_count() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  if (status == cudaErrorInsufficientDriver && driver_version() > 0) {
    throw DeviceError(fmt::format(
        "the NVIDIA driver runs CUDA {}, but this build needs {}; update the driver, or build "
        "with an older CUDA toolkit",
        driver_cuda_version(), runtime_cuda_version()));
  }
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    throw DeviceError(
        "no NVIDIA driver was found; install one, or start the container with --gpus all");
  }
  if (status != cudaErrorNoDevice) check(status, "looking for GPUs");
  throw DeviceError("the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
}

void use_device(int ordinal) { check(cudaSetDevice(ordinal), "starting the GPU"); }

int current_device() {
  int ordinal = 0;
  check(cudaGetDevice(&ordinal), "starting the GPU");
  return ordinal;
}

DeviceFacts device_facts(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "describing the GPU");
  std::array<char, 32> bus_id{};
  check(cudaDeviceGetPCIBusId(bus_id.data(), bus_id.size(), ordinal), "describing the GPU");
  return {properties.name, bus_id.data(), properties.major, properties.minor,
          properties.totalGlobalMem};
}

std::size_t free_memory_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "reading the GPU's free memory");
  return free;
}

std::string driver_cuda_version() { return version_text(driver_version()); }
std::string runtime_cuda_version() { return version_text(CUDART_VERSION); }

}  // namespace reelfeed::gpu
