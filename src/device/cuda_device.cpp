#include <fmt/core.h>

#include <map>

#include "core/per_process.hpp"
#include "decode/nvdec_caps.hpp"
#include "decode/nvdec_decoder.hpp"
#include "decode/nvdec_session.hpp"
#include "decode/nvjpeg_decoder.hpp"
#include "device/device.hpp"
#include "gpu/device.hpp"
#include "gpu/nvml.hpp"
#include "ops/cuda_transform.hpp"
#include "ops/launch.hpp"
#include "sink/jpeg_encoder.hpp"
#include "sink/nvjpeg_encoder.hpp"

namespace reelfeed {
namespace {

/// The message of the DeviceError that `step` throws, if it does.
template <typename Step>
std::optional<std::string> failure_of(Step step) {
  try {
    step();
    return std::nullopt;
  } catch (const DeviceError& error) {
    return error.what();
  }
}

const std::optional<std::string>& nvjpeg_failure() {
  static const auto failure = failure_of(gpu::nvjpeg);
  return failure;
}

class CudaContext final : public WorkerContext {
 public:
  Decoder& decoder(const Stream& stream) override {
    if (stream.access != Access::images) return nvdec_;
    if (!jpeg_decoder_) jpeg_decoder_.emplace(stream_);
    return *jpeg_decoder_;
  }

  Frame to_host(const Frame& frame, const Recipe& recipe) override {
    return transform_.to_host(frame, recipe);
  }

  Bytes to_jpeg(const Frame& frame, const Recipe& recipe, int quality) override {
    if (nvjpeg_failure()) return host_encoder_.encode(to_host(frame, recipe), quality);
    if (!jpeg_encoder_) jpeg_encoder_.emplace(stream_);
    return jpeg_encoder_->encode(transform_.apply(frame, recipe), quality);
  }

  void to_planes(const Frame& frame, const Recipe& recipe, const Planes& into) override {
    transform_.queue(frame, recipe, into);
  }

  void import(const Import& job) override {
    job.on_device ? launch_import(job, stream_) : import_on_host(job);
  }

  void wait() override { transform_.wait(); }
  void drain() noexcept override { transform_.drain(); }

 private:
  gpu::CudaStream stream_;
  NvdecDecoder nvdec_{stream_};
  CudaTransform transform_{stream_};
  std::optional<NvjpegDecoder> jpeg_decoder_;
  std::optional<NvjpegEncoder> jpeg_encoder_;
  JpegEncoder host_encoder_;
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal) {
    const gpu::DeviceScope scope(ordinal);
    check_kernels_run();
    info_.ordinal = ordinal;
    info_.name = fmt::format("cuda:{} ({})", ordinal, gpu::device_facts(ordinal).name);
    nvdec_failure_ = failure_of([&] { info_.engines = nvdec_engines(); });
    if (nvdec_failure_) info_.note = "video is decoded on the CPU: " + *nvdec_failure_;
  }

  std::optional<std::string> refusal(const Stream& stream) override {
    if (stream.access == Access::images) {
      return stream.codec == "jpeg" ? nvjpeg_failure() : "the GPU decodes no images but JPEG";
    }
    const gpu::DeviceScope scope(info_.ordinal);
    return nvdec_failure_ ? nvdec_failure_ : nvdec_refusal(stream);
  }

  std::optional<std::string> jpeg_refusal() override { return nvjpeg_failure(); }

  Pool<WorkerContext>::Loan context() override {
    gpu::use_device(info_.ordinal);
    gpu::ignore_captures();
    return contexts_.take([] { return std::make_unique<CudaContext>(); });
  }

  std::size_t free_bytes() override {
    const gpu::DeviceScope scope(info_.ordinal);
    return gpu::free_memory_bytes();
  }

  void release_idle() override {
    const gpu::DeviceScope scope(info_.ordinal);
    contexts_.clear();
    NvdecSession::release_idle();
  }

 private:
  std::optional<std::string> nvdec_failure_;
  Pool<WorkerContext> contexts_;
};

}  // namespace

int visible_gpus() { return gpu::device_count(); }

Device& cuda_device(int ordinal) {
  // They are never destroyed: at exit the driver frees their memory far faster than we can.
  struct Devices {
    std::mutex mutex;
    std::map<int, CudaDevice> by_ordinal;
  };
  if (const int count = visible_gpus(); ordinal >= count) {
    throw DeviceError(
        fmt::format("there is no cuda:{}; the last GPU is cuda:{}", ordinal, count - 1));
  }
  auto& devices = per_process<Devices>();
  const std::lock_guard lock(devices.mutex);
  return devices.by_ordinal.try_emplace(ordinal, ordinal).first->second;
}

int installed_gpus() {
  int count = 0;
  failure_of([&] { count = gpu::Monitor::gpu_count(); });
  return count;
}

std::optional<int> current_gpu() { return gpu::device_in_use(); }

}  // namespace reelfeed
