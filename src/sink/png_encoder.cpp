#include "sink/png_encoder.hpp"

#include <endian.h>

#include <algorithm>

#include "core/trace.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

void check(int code) {
  if (code < 0) throw Error("PNG encoding failed: " + av::error_text(code));
}

av::Handle<AVCodecContext> open_png_encoder(Size size, AVPixelFormat pixels) {
  const AVCodec* codec = avcodec_find_encoder(AV_CODEC_ID_PNG);
  if (!codec) throw Error("this FFmpeg has no PNG encoder");
  auto context = av::own(avcodec_alloc_context3(codec));
  context->width = size.width;
  context->height = size.height;
  context->pix_fmt = pixels;
  context->time_base = {1, 1};
  // zlib's fastest level, after the cheapest predictor that suits camera pictures.
  context->compression_level = 1;
  check(av_opt_set(context->priv_data, "pred", "up", 0));
  check(avcodec_open2(context.get(), codec, nullptr));
  return context;
}

}  // namespace

Bytes PngEncoder::encode(const Frame& frame) {
  const StageScope scope(Stage::encode);
  const Size size = frame.format.size;
  const bool deep = frame.format.depth > 8;
  const AVPixelFormat pixels = deep ? AV_PIX_FMT_RGB48BE : AV_PIX_FMT_RGB24;
  if (!context_ || size != Size{context_->width, context_->height} || pixels != context_->pix_fmt) {
    context_ = open_png_encoder(size, pixels);
  }
  const auto picture = av::own(av_frame_alloc());
  picture->format = pixels;
  picture->width = size.width;
  picture->height = size.height;
  picture->data[0] = frame.planes[0].data;
  picture->linesize[0] = static_cast<int>(frame.planes[0].pitch_bytes);
  if (deep) {
    const auto* samples = reinterpret_cast<const std::uint16_t*>(frame.planes[0].data);
    big_endian_.resize(3 * size.area());
    std::transform(samples, samples + big_endian_.size(), big_endian_.begin(),
                   [](std::uint16_t sample) { return htobe16(sample); });
    picture->data[0] = reinterpret_cast<std::uint8_t*>(big_endian_.data());
  }
  // With a buffer reference, libavcodec makes no copy of its own.
  picture->buf[0] = av_buffer_create(
      picture->data[0], 1, [](void*, std::uint8_t*) {}, nullptr, AV_BUFFER_FLAG_READONLY);
  if (!picture->buf[0]) throw std::bad_alloc();
  check(avcodec_send_frame(context_.get(), picture.get()));
  check(avcodec_receive_packet(context_.get(), packet_.get()));
  return av::bytes_of(*packet_);
}

}  // namespace reelfeed
