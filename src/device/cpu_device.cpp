#include "core/per_process.hpp"
#include "decode/cpu_decoder.hpp"
#include "device/device.hpp"
#include "device/swscale_converter.hpp"
#include "ops/cpu_transform.hpp"
#include "sink/jpeg_encoder.hpp"

namespace reelfeed {
namespace {

class CpuContext final : public WorkerContext {
 public:
  Decoder& decoder(const Stream& /*stream*/) override { return decoder_; }

  Frame to_host(const Frame& frame, const Recipe& recipe) override {
    return transform_.apply(frame, recipe);
  }

  Bytes to_jpeg(const Frame& frame, const Recipe& recipe, int quality) override {
    return jpeg_.encode(to_host(frame, recipe), quality);
  }

  void to_planes(const Frame& frame, const Recipe& recipe, const Planes& into) override {
    const std::optional<Frame> rest = SwscaleConverter::applies(frame.format, recipe)
                                          ? swscale_.convert(frame, recipe, into)
                                          : frame;
    if (rest) transform_.apply(*rest, recipe, &into);
  }

 private:
  CpuDecoder decoder_;
  SwscaleConverter swscale_;
  CpuTransform transform_;
  JpegEncoder jpeg_;
};

class CpuDevice final : public Device {
 public:
  std::optional<std::string> refusal(const Stream& /*stream*/) override { return "no GPU is used"; }
  /// A CPU context is cheap to make, so it is not pooled, and its buffers are freed with it.
  Pool<WorkerContext>::Loan context() override {
    return Pool<WorkerContext>::Loan(new CpuContext, Pool<WorkerContext>::Return{});
  }
};

}  // namespace

Device& cpu_device() { return per_process<CpuDevice>(); }

}  // namespace reelfeed
