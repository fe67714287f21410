#include "gpu/device.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>

#include "gpu/check.hpp"
#include "gpu/driver.hpp"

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

constexpr const char* kForked =
    "CUDA was started before this process was forked, and cannot be used in it; load in the main "
    "process, start workers with 'spawn', or use the CPU";

void refuse_after_fork() {
  static std::atomic<pid_t> first{0};
  pid_t found = 0;
  if (!first.compare_exchange_strong(found, getpid()) && found != getpid()) {
    throw DeviceError(kForked);
  }
}

}  // namespace

int device_count() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  if (status == cudaErrorInitializationError) throw DeviceError(kForked);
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

void use_device(int ordinal) {
  refuse_after_fork();
  check(cudaSetDevice(ordinal), "starting the GPU");
}

std::optional<int> device_in_use() {
  if (!driver_is_loaded()) return std::nullopt;
  static auto* const current = driver_function<CUresult(CUcontext*)>("cuCtxGetCurrent");
  CUcontext context = nullptr;
  if (!current || current(&context) != CUDA_SUCCESS || !context) return std::nullopt;
  return current_device();
}

void ignore_captures() {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaThreadExchangeStreamCaptureMode(&mode);
}

CaptureScope::CaptureScope() {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaThreadExchangeStreamCaptureMode(&mode);
  mode_before_ = mode;
}

CaptureScope::~CaptureScope() {
  auto mode = static_cast<cudaStreamCaptureMode>(mode_before_);
  cudaThreadExchangeStreamCaptureMode(&mode);
}

DeviceScope::DeviceScope(int ordinal) : before_(device_in_use()) {
  use_device(ordinal);
  captures_.emplace();  // Any earlier, it could start the default GPU.
}

DeviceScope::~DeviceScope() {
  captures_.reset();
  if (before_) cudaSetDevice(*before_);
}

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
