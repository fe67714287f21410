#include "reelfeed/probe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "input/description.hpp"
#include "input/index_store.hpp"
#include "media/ffmpeg.hpp"

namespace reelfeed {
namespace {

std::string chroma_name(const FrameFormat& format) {
  if (format.model != Model::yuv) return format.model == Model::rgb ? "rgb" : "gray";
  const int across = 4 >> format.chroma_shift_x;
  return fmt::format("4:{}:{}", across, format.chroma_shift_y > 0 ? 0 : across);
}

const char* matrix_name(Matrix matrix) {
  switch (matrix) {
    case Matrix::rgb: return "rgb";
    case Matrix::bt709: return "bt709";
    case Matrix::fcc: return "fcc";
    case Matrix::smpte240: return "smpte240m";
    case Matrix::ycgco: return "ycgco";
    case Matrix::bt2020: return "bt2020";
    default: return "bt601";
  }
}

const char* field_order_name(FieldOrder order) {
  if (order == FieldOrder::progressive) return "progressive";
  return order == FieldOrder::top_first ? "top_first" : "bottom_first";
}

const char* or_unknown(const char* name) { return name ? name : "unknown"; }

/// Steps that differ by more than the rounding to ticks, and by more than 1%.
bool has_variable_rate(const Index& index) {
  std::int64_t shortest = INT64_MAX;
  std::int64_t longest = 0;
  for (std::int64_t i = 1; i < index.frames(); ++i) {
    shortest = std::min(shortest, index.times[i] - index.times[i - 1]);
    longest = std::max(longest, index.times[i] - index.times[i - 1]);
  }
  return longest - shortest > std::max<std::int64_t>(longest > 8 ? 1 : 0, longest / 100);
}

/// An AVI lets its first frame last longer where the sound begins before it, which is no rate.
double mean_rate(const Index& index) {
  const std::int64_t first = index.stream->container == "avi" && index.frames() > 2 ? 1 : 0;
  return static_cast<double>(index.frames() - first) /
         (index.seconds(index.frames()) - index.seconds(first));
}

}  // namespace

VideoInfo describe(const Index& index) {
  const Stream& stream = *index.stream;
  const FrameFormat& format = stream.format;
  const auto [transpose, flip_x, flip_y] = format.orientation;
  const double duration = index.seconds(index.frames());
  const double aspect = stream.pixel_aspect.value();
  return {.path = stream.path,
          .container = stream.container,
          .codec = stream.codec,
          .frames = index.frames(),
          .width = format.upright_size().width,
          .height = format.upright_size().height,
          .fps = mean_rate(index),
          .duration = duration,
          .variable_rate = has_variable_rate(index),
          .bit_depth = format.depth,
          .chroma = chroma_name(format),
          .matrix = matrix_name(format.matrix()),
          .matrix_tagged = format.matrix() == format.colour.matrix,
          .full_range = format.colour.full_range,
          .rotation = (transpose ? 90 : 0) + (flip_y ? 180 : 0),
          .mirrored = transpose != (flip_x != flip_y),
          .pixel_aspect = transpose ? 1 / aspect : aspect,
          .start_points = std::ssize(index.starts),
          .primaries = or_unknown(
              av_color_primaries_name(static_cast<AVColorPrimaries>(format.colour.primaries))),
          .transfer = or_unknown(av_color_transfer_name(
              static_cast<AVColorTransferCharacteristic>(format.colour.transfer))),
          .video_streams = stream.video_streams,
          .stream_index = stream.index,
          .interlaced = stream.field_order != FieldOrder::progressive,
          .field_order = field_order_name(stream.field_order),
          .start_time = static_cast<double>(index.times[0]) * stream.time_base.value(),
          .audio_streams = stream.audio_streams,
          .colorspace =
              or_unknown(av_color_space_name(static_cast<AVColorSpace>(format.colour.matrix)))};
}

std::vector<VideoInfo> probe(const std::string& input,
                             const std::function<void(const InputError&)>& on_failure) {
  return probe(input, 0, on_failure);
}

std::vector<VideoInfo> probe(const std::string& input, int stream,
                             const std::function<void(const InputError&)>& on_failure) {
  if (stream < 0) throw UsageError("--stream must be 0 or more");
  std::vector<std::string> missing;
  const auto sources = find_sources({input}, on_failure ? &missing : nullptr);
  for (const std::string& why : missing) on_failure(InputError(why));
  CancelToken cancel;
  std::vector<VideoInfo> infos;
  for (const Source& source : sources) {
    try {
      infos.push_back(describe(index_source(source, cancel, {.stream = stream})));
    } catch (const InputError& error) {
      if (!on_failure) throw;
      on_failure(error);
    }
  }
  return infos;
}

}  // namespace reelfeed
