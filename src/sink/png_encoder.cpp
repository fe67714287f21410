#include "sink/png_encoder.hpp"

#include "core/trace.hpp"
#include "media/picture.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

void check(int code) {
  if (code < 0) throw Error("PNG encoding failed: " + av::error_text(code));
}

av::Handle<AVCodecContext> open_encoder(Size size) {
  const AVCodec* codec = avcodec_find_encoder(AV_CODEC_ID_PNG);
  if (!codec) throw Error("this FFmpeg has no PNG encoder");
  auto context = av::own(avcodec_alloc_context3(codec));
  context->width = size.width;
  context->height = size.height;
  context->pix_fmt = AV_PIX_FMT_RGB24;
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
  if (!context_ || size != Size{context_->width, context_->height}) context_ = open_encoder(size);
  check(avcodec_send_frame(context_.get(), borrow_picture(frame).get()));
  check(avcodec_receive_packet(context_.get(), packet_.get()));
  return av::bytes_of(*packet_);
}

}  // namespace reelfeed
