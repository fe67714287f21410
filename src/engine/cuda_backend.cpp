#include <fmt/core.h>

#include <map>

#include "core/arithmetic.hpp"
#include "decode/nvdec_caps.hpp"
#include "decode/nvdec_decoder.hpp"
#include "decode/nvjpeg_decoder.hpp"
#include "engine/backend.hpp"
#include "gpu/device.hpp"
#include "ops/cuda_transform.hpp"
#include "ops/launch.hpp"
#include "sink/jpeg_encoder.hpp"
#include "sink/nvjpeg_encoder.hpp"

namespace reelfeed {
namespace {

/// While one session's thread handles a frame, another keeps its engine busy. Each session also
/// costs about 70 ms to make and end, so large cards get a little under two for each engine.
int sessions_for(int engines) { return divide_up(3 * std::max(engines, 1), 2); }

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

class CudaLane final : public Lane {
 public:
  Decoder& decoder(const Stream& stream) override {
    if (stream.access != Access::images) return nvdec_;
    if (!jpeg_decoder_) jpeg_decoder_.emplace(stream_);
    return *jpeg_decoder_;
  }

  Frame to_host(const Frame& frame, const Recipe& recipe) override {
    transform_.apply(frame, recipe);
    return transform_.download();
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

  void wait() override { stream_.wait(); }
  void drain() noexcept override { stream_.drain(); }

 private:
  gpu::Stream stream_;
  NvdecDecoder nvdec_{stream_};
  CudaTransform transform_{stream_};
  std::optional<NvjpegDecoder> jpeg_decoder_;
  std::optional<NvjpegEncoder> jpeg_encoder_;
  JpegEncoder host_encoder_;
};

/// Lanes stay warm for the process's next run. At exit the driver frees them far faster than we
/// can.
Pool<Lane>& lanes_of(int ordinal) {
  static std::mutex mutex;
  static auto& pools = *new std::map<int, Pool<Lane>>;
  const std::lock_guard lock(mutex);
  return pools[ordinal];
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const Hardware& hardware, const Allotment& allotment, bool writes_jpeg) {
    const int count = gpu::device_count();
    ordinal_ = hardware.gpu.value_or(allotment.local_rank % count);
    if (ordinal_ >= count) {
      throw DeviceError(
          fmt::format("there is no cuda:{}; the last GPU is cuda:{}", ordinal_, count - 1));
    }
    const int sharers =
        hardware.gpu ? allotment.local_ranks : divide_up(allotment.local_ranks - ordinal_, count);
    const gpu::DeviceScope scope(ordinal_);
    info_.ordinal = ordinal_;
    check_kernels_run();
    free_at_start_ = gpu::free_memory_bytes();

    nvdec_failure_ = failure_of([&] { info_.engines = nvdec_engines(); });
    info_.name = fmt::format("cuda:{} ({})", ordinal_, gpu::device_facts(ordinal_).name);
    info_.sessions = divide_up(sessions_for(info_.engines), sharers);
    info_.memory_bytes = free_at_start_ / 4 * 3 / sharers;
    if (nvdec_failure_) info_.note = "video is decoded on the CPU: " + *nvdec_failure_;
    if (writes_jpeg && nvjpeg_failure()) {
      info_.note = "JPEGs are encoded on the CPU: " + *nvjpeg_failure();
    }
  }

  std::optional<std::string> refusal(const Stream& stream) override {
    if (stream.access == Access::images) {
      return stream.codec == "jpeg" ? nvjpeg_failure() : "the GPU decodes no images but JPEG";
    }
    const gpu::DeviceScope scope(ordinal_);
    return nvdec_failure_ ? nvdec_failure_ : nvdec_refusal(stream);
  }

  Pool<Lane>::Lease lane() override {
    gpu::use_device(ordinal_);
    gpu::ignore_captures();
    return lanes_of(ordinal_).take([] { return std::make_unique<CudaLane>(); });
  }

  std::size_t device_bytes() override {
    gpu::use_device(ordinal_);
    return free_at_start_ - std::min(free_at_start_, gpu::free_memory_bytes());
  }

 private:
  int ordinal_ = 0;
  std::size_t free_at_start_ = 0;
  std::optional<std::string> nvdec_failure_;
};

}  // namespace

std::unique_ptr<Backend> open_cuda_backend(const Hardware& hardware, const Allotment& allotment,
                                           bool writes_jpeg) {
  return std::make_unique<CudaBackend>(hardware, allotment, writes_jpeg);
}

std::optional<int> current_gpu() { return gpu::device_in_use(); }

}  // namespace reelfeed
