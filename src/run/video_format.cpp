#include "run/video_format.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "media/image_file.hpp"
#include "run/output_picture.hpp"
#include "sink/pixel_format.hpp"
#include "sink/video_encoder.hpp"

namespace reelfeed {
namespace {

VideoSettings given_video_settings(const Settings& settings, Size size, Ratio rate) {
  const RunOptions& options = settings.options;
  const bool odd = size.width % 2 != 0 || size.height % 2 != 0;
  const int shift = odd && !takes_odd_sizes(settings.encoder) ? 0 : 1;
  const FrameFormat format{.size = size,
                           .depth = std::max(options.depth, 8),
                           .chroma_shift_x = shift,
                           .chroma_shift_y = shift};
  VideoSettings video{settings.encoder, options.preset, options.crf.value_or(-1), format, rate, {}};
  video.gop = options.gop.value_or(0);
  if (settings.packing) video.x264_parameters = settings.packing->x264_parameters;
  return video;
}

/// Programs that optimise images store a black title as grey, so the first image is not enough.
bool has_colour_later(const SourcePlan& plan) {
  const std::vector<std::string>& images = plan.index->images;
  const std::array samples{plan.frames.front(), plan.frames[plan.frames.size() / 2],
                           plan.frames.back()};
  return !images.empty() && std::ranges::any_of(samples, [&](std::int64_t frame) {
    const Index alone =
        index_images(images[frame], {images[frame]}, {}, plan.index->stream->extent);
    return alone.stream->format.model != Model::gray;
  });
}

/// The model, depth, subsampling and range that hold all of the source's upright frames.
FrameFormat format_to_keep(const Settings& settings, const SourcePlan& plan) {
  FrameFormat format = settings.retagged(plan.index->stream->format);
  if (format.model == Model::gray && (settings.function || has_colour_later(plan))) {
    format.model = Model::rgb;
  }
  if (format.orientation.transpose) {
    format.chroma_shift_x = format.chroma_shift_y =
        std::min(format.chroma_shift_x, format.chroma_shift_y);
  }
  format.depth = settings.options.depth > 0 ? settings.options.depth : std::max(format.depth, 8);
  return format;
}

/// If frames are dropped or repeated, the fields of interlaced video are no longer evenly spaced.
bool shows_each_frame_once(const SourcePlan& plan) {
  const std::int64_t count = std::ssize(plan.frames);
  return plan.frames.back() - plan.frames.front() + 1 == count &&
         (plan.slots.empty() || plan.slots.back() == count);
}

}  // namespace

void try_encoder(const Settings& settings) {
  VideoSettings video = given_video_settings(settings, {352, 288}, {25, 1});
  video.format.colour.matrix = Matrix::bt601;
  choose_pixel_format(video, settings.options.depth, extension_of(settings.output.name));
  VideoEncoder(video, 1, 1, settings.gpu).encode(nullptr, [](const AVPacket&) {});
}

VideoSettings video_settings_for(const Settings& settings, const SourcePlan& plan, Ratio rate) {
  const Stream& stream = *plan.index->stream;
  VideoSettings video = given_video_settings(settings, plan.size, rate);
  video.pixel_aspect = output_aspect(settings, stream);
  const bool keeps = keeps_source_format(video);
  const FrameFormat wanted = keeps ? format_to_keep(settings, plan) : video.format;
  // FFmpeg offers x264's RGB as an encoder of its own.
  if (video.encoder == "libx264" && wanted.model == Model::rgb && wanted.depth == 8 &&
      has_encoder("libx264rgb")) {
    video.encoder = "libx264rgb";
  }
  const auto choose = [&](int depth) {
    Colour colour = output_colour(settings, stream, plan.size, depth);
    if (keeps && colour.is_hdr() == wanted.colour.is_hdr()) {
      if (wanted.model == Model::yuv) colour.matrix = wanted.matrix();
      colour.full_range = wanted.colour.full_range;
      colour.siting_x = wanted.colour.siting_x;
      colour.siting_y = wanted.colour.siting_y;
    }
    video.format = {plan.size, wanted.model,          wanted.depth,
                    0,         wanted.chroma_shift_x, wanted.chroma_shift_y,
                    colour};
    choose_pixel_format(video, settings.options.depth, extension_of(settings.output.name));
  };
  choose(wanted.depth);
  // The depth that the encoder has decides whether HDR is kept.
  if (video.format.depth != wanted.depth) choose(video.format.depth);

  if (video.format.colour.is_hdr()) video.mastering = stream.mastering;
  if (keeps_fields(settings, stream) && shows_each_frame_once(plan) && can_mark_fields(video)) {
    video.field_order = stream.field_order;
  }
  return video;
}

std::string format_note(const VideoSettings& video, const std::string& name) {
  const FrameFormat& format = video.format;
  if (keeps_source_format(video) || format.model != Model::yuv || format.chroma_shift_x > 0)
    return "";
  return fmt::format(
      "{} is 4:4:4, as {} has no 4:2:0 of {}x{}; crop to an even size for players that lack it",
      name, video.encoder, format.size.width, format.size.height);
}

std::string encoder_warning(const Settings& settings) {
  if (settings.encoder != "libopenh264" || settings.options.codec == settings.encoder) return "";
  return "H.264 is written by OpenH264, whose files are larger than x264's and never interlaced; " +
         how_to_get_x264();
}

std::string format_warning(const Settings& settings, const SourcePlan& plan,
                           const std::string& name) {
  const VideoSettings& video = plan.address.video;
  if (!keeps_source_format(video)) return encoder_warning(settings);
  const FrameFormat& format = video.format;
  const FrameFormat& source = plan.index->stream->format;
  const bool shallower = settings.options.depth == 0 && format.depth < source.depth;
  const bool coarser =
      source.model != Model::gray && (format.chroma_shift_x > source.chroma_shift_x ||
                                      format.chroma_shift_y > source.chroma_shift_y);
  const bool narrower = source.colour.full_range && !format.colour.full_range &&
                        format.depth <= source.depth &&
                        source.colour.is_hdr() == format.colour.is_hdr();
  if (!shallower && !coarser && !narrower) return "";
  return fmt::format("{} is {}, as {} cannot keep the {} of {}; --codec ffv1 in a .mkv file can",
                     name, video.pixel_format, video.encoder,
                     shallower ? "depth"
                     : coarser ? "chroma"
                               : "full range",
                     plan.index->stream->path);
}

}  // namespace reelfeed
