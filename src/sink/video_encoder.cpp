#include "sink/video_encoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "core/arithmetic.hpp"
#include "core/per_process.hpp"
#include "core/trace.hpp"
#include "media/ffmpeg_writing.hpp"
#include "media/picture.hpp"
#include "reelfeed/error.hpp"
#include "sink/encoder_options.hpp"
#include "sink/pixel_format.hpp"

namespace reelfeed {
namespace {

av::Handle<AVCodecContext> described_context(const VideoSettings& settings) {
  auto context = av::own(avcodec_alloc_context3(&find_encoder(settings.encoder)));
  const FrameFormat& format = settings.format;
  context->width = format.size.width;
  context->height = format.size.height;
  context->pix_fmt = av_get_pix_fmt(settings.pixel_format.c_str());
  set_colour(*context, format.colour);
  context->color_range = format.colour.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  context->field_order = settings.field_order == FieldOrder::progressive ? AV_FIELD_PROGRESSIVE
                         : settings.field_order == FieldOrder::top_first ? AV_FIELD_TT
                                                                         : AV_FIELD_BB;
  context->framerate = {settings.rate.num, settings.rate.den};
  context->time_base = av_inv_q(context->framerate);
  context->sample_aspect_ratio = {settings.pixel_aspect.num, settings.pixel_aspect.den};
  return context;
}

av::Handle<AVCodecContext> configured_context(const VideoSettings& settings, int threads,
                                              std::optional<int> gpu) {
  auto context = described_context(settings);
  context->thread_count = threads;
  context->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  const auto set = [&](const auto& option) {
    return av_opt_set(context.get(), option.first.c_str(), option.second.c_str(),
                      AV_OPT_SEARCH_CHILDREN) >= 0;
  };
  const std::string& encoder = settings.encoder;
  const EncoderOptions options = encoder_options(settings, threads, gpu);
  if (!std::ranges::all_of(options.quality, set)) {
    throw UsageError(fmt::format("{} does not take --crf {}; leave it out, or use another --codec",
                                 encoder, settings.crf));
  }
  if (!std::ranges::all_of(options.preset, set)) {
    throw UsageError(
        fmt::format("{} does not take --preset {}; {}", encoder, settings.preset,
                    options.preset.contains("cpu-used")
                        ? "give a number from 0 (slow) to 8 (fast)"
                        : "'ffmpeg -h encoder=" + encoder + "' lists any that it has"));
  }
  std::ranges::for_each(options.others, set);
  return context;
}

/// FFmpeg gives one code for a GPU without NVENC and for one that lacks a size or format, so this
/// tries what every NVENC can do. Throws DeviceError if that fails too.
void require_nvenc(const std::string& encoder, std::optional<int> gpu) {
  const FrameFormat format{.size = {256, 256}, .chroma_shift_x = 1, .chroma_shift_y = 1};
  const auto context = configured_context({encoder, "", -1, format, {30, 1}, {}}, 1, gpu);
  const int code = av::open_codec(*context);
  if (code < 0) throw DeviceError(nvenc_failure(encoder, code, gpu));
}

/// To be held while an encoder opens or closes. SVT-AV1 has one table of processors for all of its
/// encoders, and no lock: each fills it as it opens, and frees it as it closes.
std::unique_lock<std::mutex> lock_shared_state(const AVCodec& codec) {
  struct SvtState {
    std::mutex mutex;
  };
  if (std::string_view(codec.name) != "libsvtav1") return {};
  return std::unique_lock(per_process<SvtState>().mutex);
}

/// Divides a segment into equal GOPs of about kKeyInterval.
std::int64_t even_key_interval(std::int64_t frames) {
  return divide_up(frames, std::max<std::int64_t>(1, (frames + kKeyInterval / 2) / kKeyInterval));
}

}  // namespace

void describe_video(AVCodecParameters& parameters, const VideoSettings& settings) {
  // These encoders choose their tag, profile and bits a pixel as they open, which is quick.
  const int code =
      is_intermediate(settings.encoder)
          ? avcodec_parameters_from_context(&parameters, &VideoEncoder(settings, 1, 1).context())
          : avcodec_parameters_from_context(&parameters, described_context(settings).get());
  if (code < 0) throw std::bad_alloc();
  parameters.bit_rate = 0;
  av_freep(&parameters.extradata);
  parameters.extradata_size = 0;
}

VideoEncoder::VideoEncoder(const VideoSettings& settings, std::int64_t frames, int threads,
                           std::optional<int> gpu)
    : field_order_(settings.field_order),
      key_interval_(settings.gop > 0 ? settings.gop : even_key_interval(frames)) {
  const StageScope scope(Stage::encode);
  context_ = configured_context(settings, threads, gpu);
  const AVCodec& codec = find_encoder(settings.encoder);
  const auto lock = lock_shared_state(codec);
  const int code = av::open_codec(*context_);
  if (code >= 0) return;
  if (is_nvenc(settings.encoder)) require_nvenc(settings.encoder, gpu);
  throw UsageError(fmt::format(
      "{} does not take {}x{} {} at {:.5g} frames a second with these settings ({}); change the "
      "size or the settings, or use another --codec",
      settings.encoder, settings.format.size.width, settings.format.size.height,
      settings.pixel_format, settings.rate.value(), av::error_text(code)));
}

VideoEncoder::~VideoEncoder() {
  const auto lock = lock_shared_state(*context_->codec);
  context_.reset();
}

Bytes VideoEncoder::extradata() const {
  return {context_->extradata, static_cast<std::size_t>(context_->extradata_size)};
}

void VideoEncoder::encode(const Frame* frame, const PacketHandler& on_packet) {
  // SVT-AV1 hangs if it is ended or closed before its first frame, so it gets one to discard.
  if (!frame && next_ == 0 && std::string_view(context_->codec->name) == "libsvtav1") {
    const auto blank = av::own(av_frame_alloc());
    blank->format = context_->pix_fmt;
    blank->width = context_->width;
    blank->height = context_->height;
    blank->pts = next_++;
    if (av_frame_get_buffer(blank.get(), 0) < 0) throw std::bad_alloc();
    std::fill_n(blank->buf[0]->data, blank->buf[0]->size, 0);
    avcodec_send_frame(context_.get(), blank.get());
    return encode(nullptr, [](const AVPacket&) {});
  }
  const StageScope scope(Stage::encode);
  const av::Handle<AVFrame> picture = frame ? next_picture(*frame) : nullptr;
  const auto packet = av::own(av_packet_alloc());
  int code = avcodec_send_frame(context_.get(), picture.get());
  while (code >= 0 && (code = avcodec_receive_packet(context_.get(), packet.get())) >= 0) {
    on_packet(*packet);
  }
  if (code != AVERROR(EAGAIN) && code != AVERROR_EOF) {
    throw Error(fmt::format("{} failed: {}", context_->codec->name, av::error_text(code)));
  }
}

av::Handle<AVFrame> VideoEncoder::next_picture(const Frame& frame) {
  const AVCodecContext& context = *context_;
  auto picture = encoder_picture(frame, context.pix_fmt);
  // libavcodec copies a picture that has no buffer. x264 and x265 make their own copy.
  if (!picture->buf[0] && std::string_view(context.codec->name).starts_with("libx26")) {
    picture->buf[0] = av_buffer_create(
        picture->data[0], 1, [](void*, std::uint8_t*) {}, nullptr, AV_BUFFER_FLAG_READONLY);
  }
  picture->pict_type = next_ % key_interval_ == 0 ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
  picture->pts = next_++;
  // Some encoders take these from each picture.
  picture->quality = context.global_quality;
  picture->sample_aspect_ratio = context.sample_aspect_ratio;
  picture->colorspace = context.colorspace;
  picture->color_primaries = context.color_primaries;
  picture->color_trc = context.color_trc;
  picture->color_range = context.color_range;
  av::set_field_order(*picture, field_order_);
  return picture;
}

}  // namespace reelfeed
