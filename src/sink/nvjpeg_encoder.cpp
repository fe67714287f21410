#include "sink/nvjpeg_encoder.hpp"

#include <bit>

#include "core/trace.hpp"

namespace reelfeed {

NvjpegEncoder::NvjpegEncoder(gpu::CudaStream& stream)
    : stream_(stream),
      state_(gpu::make_nvjpeg(
          api_.nvjpegEncoderStateDestroy,
          [&](auto* out) { return api_.nvjpegEncoderStateCreate(handle_, out, stream.get()); })),
      params_(gpu::make_nvjpeg(api_.nvjpegEncoderParamsDestroy, [&](auto* out) {
        return api_.nvjpegEncoderParamsCreate(handle_, out, stream.get());
      })) {
  gpu::check(
      api_.nvjpegEncoderParamsSetSamplingFactors(params_.get(), NVJPEG_CSS_420, stream.get()),
      "starting");
}

Bytes NvjpegEncoder::encode(const Frame& frame, int quality) {
  const StageScope scope(Stage::encode);
  if (quality != quality_) {
    gpu::check(api_.nvjpegEncoderParamsSetQuality(params_.get(), quality, stream_.get()),
               "starting");
    quality_ = quality;
  }
  nvjpegImage_t image{};
  for (int i = 0; i < 3; ++i) {
    image.channel[i] = frame.planes[i].data;
    image.pitch[i] = frame.planes[i].pitch_bytes;
  }
  const auto [width, height] = frame.format.size;
  gpu::check(api_.nvjpegEncodeYUV(handle_, state_.get(), params_.get(), &image, NVJPEG_CSS_420,
                                  width, height, stream_.get()),
             "encoding");
  stream_.wait();  // Sleep here, as nvJPEG would wait by spinning.
  std::size_t size = 0;
  const auto retrieve = [&](std::uint8_t* to) {
    gpu::check(api_.nvjpegEncodeRetrieveBitstream(handle_, state_.get(), to, &size, stream_.get()),
               "encoding");
  };
  retrieve(nullptr);
  // Freeing pinned memory stalls the whole device, so it starts large and grows seldom.
  if (size > result_.capacity()) result_.reserve(std::bit_ceil(4 * size));
  retrieve(result_.data());
  stream_.wait();
  return {result_.data(), size};
}

}  // namespace reelfeed
