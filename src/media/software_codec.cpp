#include "media/software_codec.hpp"

#include <fmt/core.h>

#include "core/picture_count.hpp"
#include "media/bitstream.hpp"
#include "media/block_marks.hpp"
#include "media/container_tags.hpp"
#include "media/picture.hpp"
#include "media/picture_hash.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

namespace {

av::Handle<AVCodecContext> decoder_context(const Stream& stream) {
  // FFmpeg's own decoders of VP8 and VP9 drop the alpha layer.
  const AVCodec* codec =
      stream.alpha_layer
          ? avcodec_find_decoder_by_name(stream.codec == "vp9" ? "libvpx-vp9" : "libvpx")
          : avcodec_find_decoder(av::codec_id(stream.codec));
  if (!codec && stream.alpha_layer) {
    throw InputError(stream.path, "this FFmpeg lacks libvpx, which decodes its transparency");
  }
  if (!codec) {
    throw InputError(stream.path, fmt::format("this FFmpeg has no decoder for {}", stream.codec));
  }
  return av::own(avcodec_alloc_context3(codec));
}

/// Decoders such as libvpx say nothing of a picture's type. In FFmpeg 5.1 their pictures are all
/// key frames, and in 9.0 none is, so the container is asked.
void add_key_flag([[maybe_unused]] AVFrame& picture, [[maybe_unused]] const AVPacket& packet) {
#ifdef AV_FRAME_FLAG_KEY
  if (picture.pict_type == AV_PICTURE_TYPE_NONE && picture.pts == packet.pts &&
      (packet.flags & AV_PKT_FLAG_KEY) != 0) {
    picture.flags |= AV_FRAME_FLAG_KEY;
  }
#endif
}

}  // namespace

SoftwareCodec::SoftwareCodec(const Stream& stream, Options options)
    : path_(stream.path),
      most_pixels_(options.most_pixels),
      tags_(stream.container_tags),
      marks_blocks_(stream.codec == "hevc" ||
                    (stream.codec == "h264" &&
                     (stream.split_fields || stream.field_order != FieldOrder::progressive))),
      context_(decoder_context(stream)) {
  AVCodecContext& c = *context_;
  av::set_extradata(c.extradata, c.extradata_size, stream.extradata);
  // This decoder keeps the colour of an earlier SPS, so it starts with the stream's, wherever it
  // starts.
  if (c.codec_id == AV_CODEC_ID_H264) set_colour(c, stream.format.colour);
  c.field_order = static_cast<AVFieldOrder>(tags_.field_order);  // Motion JPEG weaves fields by it.
  // NVDEC does not add the film grain that an SEI message suggests. AV1's is part of decoding.
  if (c.codec_id == AV_CODEC_ID_H264 || c.codec_id == AV_CODEC_ID_HEVC) {
    c.export_side_data |= AV_CODEC_EXPORT_DATA_FILM_GRAIN;
  }
  c.width = stream.format.size.width + stream.crop.left + stream.crop.right;
  c.height = stream.format.size.height + stream.crop.top + stream.crop.bottom;
  c.max_pixels = most_pixels_ + most_pixels_ / 16;  // It counts the padding too.
  c.codec_tag = stream.codec_tag;
  c.bits_per_coded_sample = stream.bits_per_coded_sample;
  c.pix_fmt = static_cast<AVPixelFormat>(stream.raw_pixel_format);
  // Left to guess this, the H.264 decoder drops the frames that prove its guess too low.
  c.has_b_frames = stream.reorder_depth;
  c.thread_count = options.threads;
  if (c.codec_id == AV_CODEC_ID_H264 && options.threads > 1) threads_.emplace(c);
  const bool tiff = c.codec_id == AV_CODEC_ID_TIFF;
  if (marks_blocks_ || threads_ || (tiff && options.strict)) {
    av::set_buffer_callback(c, this, get_buffer);
  }
  if (options.checks_hashes && stream.codec == "hevc") {
    hash_length_bytes_ = Bitstream(stream).length_bytes();
  }
  c.apply_cropping = 0;  // to_frame() crops, without alignment.
  if (options.all_pictures) c.flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
  if (options.strict && !tiff) c.err_recognition |= AV_EF_EXPLODE;
  if (options.rough) c.skip_loop_filter = AVDISCARD_NONREF;
  if (options.checks_padding) c.err_recognition |= AV_EF_BUFFER;
  if (stream.x264_build >= 0) av_opt_set_int(c.priv_data, "x264_build", stream.x264_build, 0);
  if (const int code = av::open_codec(c); code < 0) {
    throw InputError(stream.path, fmt::format("its {} header cannot be used ({})", stream.codec,
                                              av::error_text(code)));
  }
}

int SoftwareCodec::decode(const AVPacket* packet, const PictureHandler& on_picture) {
  if (packet && hash_length_bytes_) {
    hashes_[packet->pts] = find_picture_hash(av::bytes_of(*packet), *hash_length_bytes_);
  }
  if (packet) ++pictures_decoded_by_thread;
  if (context_->codec_id == AV_CODEC_ID_TIFF) context_->err_recognition &= ~AV_EF_EXPLODE;
  int failure = avcodec_send_packet(context_.get(), packet);
  // A decoder reports one failure for each packet that it holds; the bound is for one that is
  // stuck.
  for (int failures = 0; failures < 64;) {
    auto picture = av::own(av_frame_alloc());
    if (threads_) threads_->read_flags();
    const int code = avcodec_receive_frame(context_.get(), picture.get());
    if (code == AVERROR(EAGAIN) || code == AVERROR_EOF) break;
    if (code == 0) {
      check_pixels(*picture);
      if (packet) add_key_flag(*picture, *packet);
      add_container_colour(*picture, tags_, context_->codec_id);
      on_picture(std::move(picture));
      continue;
    }
    if (failure == 0) failure = code;
    ++failures;
  }
  if (threads_) threads_->read_flags();
  if (failure == AVERROR(ENOMEM)) throw std::bad_alloc();
  if (failure < 0) check_size();
  return failure;
}

int SoftwareCodec::get_buffer(AVCodecContext* context, AVFrame* picture, int flags) {
  auto& self = *static_cast<SoftwareCodec*>(context->opaque);
  const int code = avcodec_default_get_buffer2(context, picture, flags);
  if (code < 0) return code;
  // Strict from the start, the TIFF decoder would refuse every tag that it does not know. It asks
  // for a buffer between the tags and the strips, and decode() makes it lenient for the next.
  if (context->codec_id == AV_CODEC_ID_TIFF) context->err_recognition |= AV_EF_EXPLODE;
  if (self.marks_blocks_) mark_blocks(*picture);
  if (self.threads_) self.threads_->note_buffer(*picture);
  return code;
}

void SoftwareCodec::check_pixels(AVFrame& picture) {
  const auto hash = hashes_.extract(picture.pts);
  if ((marks_blocks_ && has_marked_block(picture)) ||
      (hash && !matches_picture_hash(picture, hash.mapped()))) {
    picture.decode_error_flags |= FF_DECODE_ERROR_INVALID_BITSTREAM;
  }
}

/// A decoder that refuses a picture for its size says only that it failed.
void SoftwareCodec::check_size() const {
  check_frame_size(path_, {context_->width, context_->height}, most_pixels_);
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
  avcodec_send_packet(context_.get(), &packet);
  check_size();
  if (picture->width <= 0 || picture->height <= 0) return nullptr;
  add_container_colour(*picture, tags_, context_->codec_id);
  return picture;
}

bool SoftwareCodec::is_damaged(const AVFrame& picture) const {
  const bool doubted = picture.flags & AV_FRAME_FLAG_CORRUPT;
  return picture.decode_error_flags != 0 ||
         (doubted && !(context_->flags & AV_CODEC_FLAG_OUTPUT_CORRUPT));
}

}  // namespace reelfeed
