#include <fmt/core.h>

#include <algorithm>

#include "bench/kernels/cuda_references.hpp"
#include "bench/kernels/device.hpp"
#include "bench/kernels/nvbench_plugin.hpp"
#include "core/shared_library.hpp"
#include "gpu/device.hpp"
#include "ops/cuda_transform.hpp"

namespace reelfeed::bench {
namespace {

/// Returns the ordinal.
int start_gpu(int ordinal) {
  if (ordinal >= gpu::device_count())
    throw DeviceError(fmt::format("there is no cuda:{}", ordinal));
  gpu::use_device(ordinal);
  check_kernels_run();
  return ordinal;
}

class GpuKernels final : public KernelDevice {
 public:
  explicit GpuKernels(int ordinal) : ordinal_(start_gpu(ordinal)) {}

  std::string name() const override {
    return fmt::format("cuda:{} ({}, driver for CUDA {})", ordinal_,
                       gpu::device_facts(ordinal_).name, gpu::driver_cuda_version());
  }
  int ordinal() const override { return ordinal_; }
  CUstream_st* stream() const override { return stream_.get(); }
  double resolution() const override { return 0.5e-6; }  // As CUDA states it for events.

  Samples time(const std::function<void()>& launch, Stopper& stopper, double seconds) override {
    struct Caller {
      const std::function<void()>& launch;
      Stopper& stopper;
      Samples samples{};
      std::exception_ptr failure{};
    } caller{launch, stopper};
    ReelfeedGpuTrial trial{};
    trial.device = ordinal_;
    trial.stream = stream();
    trial.seconds = seconds;
    trial.user = &caller;
    trial.launch = [](void* user) {
      try {
        static_cast<Caller*>(user)->launch();
        return 1;
      } catch (...) {
        static_cast<Caller*>(user)->failure = std::current_exception();
        return 0;
      }
    };
    trial.is_enough = [](void* user, double gpu) {
      return int{static_cast<Caller*>(user)->stopper.add(gpu)};
    };
    trial.take = [](void* user, double cpu, double gpu) {
      static_cast<Caller*>(user)->samples.cpu.push_back(cpu);
      static_cast<Caller*>(user)->samples.gpu.push_back(gpu);
    };
    run_trial_(&trial);
    if (caller.failure) std::rethrow_exception(caller.failure);
    if (trial.failure[0] != '\0') throw DeviceError(fmt::format("NVBench: {}", trial.failure));
    if (caller.samples.gpu.empty()) throw DeviceError("the GPU was throttled in every sample");
    return {std::move(caller.samples.cpu),
            std::move(caller.samples.gpu),
            trial.batch_seconds,
            trial.peak_bytes_per_second,
            trial.clock_share,
            trial.throttled};
  }

  void fill(const Tensor& tensor, Bytes bytes) override {
    gpu::PinnedBuffer staging;
    gpu::DeviceBuffer once;
    staging.reserve(bytes.size());
    once.reserve(bytes.size());
    std::ranges::copy(bytes, staging.data());
    gpu::copy(staging, once, bytes.size(), stream_);
    for (std::size_t at = 0; at < tensor.bytes(); at += bytes.size()) {
      gpu::copy_on_device(once.data(), tensor.data() + at,
                          std::min(bytes.size(), tensor.bytes() - at), stream_);
    }
    stream_.wait();
  }

  void copy(const Tensor& from, const Tensor& to) override {
    gpu::copy_on_device(from.data(), to.data(), to.bytes(), stream_);
  }
  void spin(double seconds) override { launch_spin(seconds, stream_); }

  void halve_rgba(const Tensor& in, const Tensor& out, Size block) override {
    launch_halve_rgba(in.data(), out.data(),
                      {static_cast<int>(in.shape[1]), static_cast<int>(in.shape[0])}, block,
                      stream_);
  }

  void transform(const Frame& in, const Recipe& recipe, const Planes& out,
                 const Launch& launch) override {
    transform_.queue(in, recipe, out, launch);
  }

 private:
  int ordinal_;
  decltype(reelfeed_run_gpu_trial)* run_trial_ =
      SharedLibrary({plugin_path("nvbench"), REELFEED_PLUGIN_DIR "/libreelfeed_nvbench.so"},
                    "it needs NVBench, which scripts/setup installs, and the driver's NVML")
          .get<decltype(reelfeed_run_gpu_trial)>("reelfeed_run_gpu_trial");
  gpu::CudaStream stream_;
  CudaTransform transform_{stream_};
};

}  // namespace

std::unique_ptr<KernelDevice> open_gpu_kernels(int ordinal) {
  return std::make_unique<GpuKernels>(ordinal);
}

}  // namespace reelfeed::bench
