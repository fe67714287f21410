#include "media/software_codec.hpp"

#include <fmt/core.h>

#include "core/host.hpp"
#include "media/picture.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

namespace {

av::Handle<AVCodecContext> decoder_context(const Stream& stream) {
  const AVCodec* codec = avcodec_find_decoder(av::codec_id(stream.codec));
  if (!codec) {
    throw InputError(stream.path, fmt::format("this FFmpeg has no decoder for {}", stream.codec));
  }
  return av::own(avcodec_alloc_context3(codec));
}

}  // namespace

SoftwareCodec::SoftwareCodec(const Stream& stream, Options options)
    : path_(stream.path),
      most_pixels_(options.most_pixels),
      context_(decoder_context(stream)),
      watch_(*context_) {
  keep_freed_pages();
  AVCodecContext& c = *context_;
  av::set_extradata(c.extradata, c.extradata_size, stream.extradata);
  set_colour(c, stream.format.colour);
  c.width = stream.format.size.width + stream.crop.left + stream.crop.right;
  c.height = stream.format.size.height + stream.crop.top + stream.crop.bottom;
  c.max_pixels = most_pixels_ + most_pixels_ / 16;  // It counts the padding too.
  c.codec_tag = stream.codec_tag;
  c.bits_per_coded_sample = stream.bits_per_coded_sample;
  c.pix_fmt = static_cast<AVPixelFormat>(stream.raw_pixel_format);
  // Left to guess this, the H.264 decoder drops the frames that prove its guess too low.
  c.has_b_frames = stream.reorder_depth;
  c.thread_count = options.threads;
  if (c.codec_id == AV_CODEC_ID_H264) {
    // Slice threads do not look for damage, and frame threads tell of it reliably only in the log.
    c.thread_type = FF_THREAD_FRAME;
    if (!watch_.hears()) c.thread_count = 1;
  }
  c.apply_cropping = 0;  // to_frame() does it, and to the pixel.
  if (options.all_pictures) c.flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
  if (options.strict) c.err_recognition |= AV_EF_EXPLODE;
  if (stream.x264_build >= 0) av_opt_set_int(c.priv_data, "x264_build", stream.x264_build, 0);
  if (const int code = avcodec_open2(&c, c.codec, nullptr); code < 0) {
    throw InputError(stream.path, fmt::format("its {} header cannot be used ({})", stream.codec,
                                              av::error_text(code)));
  }
}

int SoftwareCodec::decode(const AVPacket* packet, const PictureHandler& on_picture) {
  int failure = 0;
  {
    const av::ErrorWatch watch(context_.get());
    failure = avcodec_send_packet(context_.get(), packet);
    check_frame_size(path_, watch.refused_size, most_pixels_);
    logged_error_ |= watch.saw_error;
  }
  // A decoder reports one failure for each packet that it holds; the bound is for one that is
  // stuck.
  for (int failures = 0; failures < 64;) {
    auto picture = av::own(av_frame_alloc());
    const int code = avcodec_receive_frame(context_.get(), picture.get());
    if (code == AVERROR(EAGAIN) || code == AVERROR_EOF) break;
    if (code == 0) {
      on_picture(std::move(picture));
      continue;
    }
    if (failure == 0) failure = code;
    ++failures;
  }
  if (failure == AVERROR(ENOMEM)) throw std::bad_alloc();
  return failure;
}

av::Handle<AVFrame> SoftwareCodec::preview(const AVPacket& packet) {
  auto picture = av::own(av_frame_alloc());
  // A decoder asks for a buffer once it has read all headers, and gives up if it gets none.
  context_->opaque = picture.get();
  context_->get_buffer2 = [](AVCodecContext* context, AVFrame* asked, int /*flags*/) {
    AVFrame& seen = *static_cast<AVFrame*>(context->opaque);
    seen.format = asked->format;
    seen.width = context->width;
    seen.height = context->height;
    seen.sample_aspect_ratio = context->sample_aspect_ratio;
    seen.colorspace = context->colorspace;
    seen.color_primaries = context->color_primaries;
    seen.color_trc = context->color_trc;
    seen.color_range = context->color_range;
    seen.chroma_location = context->chroma_sample_location;
    return AVERROR_EXIT;
  };
  const av::ErrorWatch watch(context_.get());
  avcodec_send_packet(context_.get(), &packet);
  check_frame_size(path_, watch.refused_size, most_pixels_);
  if (picture->width <= 0 || picture->height <= 0) picture.reset();
  return picture;
}

bool SoftwareCodec::is_damaged(const AVFrame& picture) const {
  const bool doubted = picture.flags & AV_FRAME_FLAG_CORRUPT;
  return picture.decode_error_flags != 0 ||
         (doubted && !(context_->flags & AV_CODEC_FLAG_OUTPUT_CORRUPT));
}

}  // namespace reelfeed
