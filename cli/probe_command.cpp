#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "reelfeed/probe.hpp"

namespace reelfeed {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AudioStreamInfo, stream_index, codec, sample_rate, channels,
                                   language)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VideoInfo, path, container, codec, frames, width, height, fps,
                                   duration, variable_rate, bit_depth, chroma, matrix,
                                   matrix_tagged, full_range, rotation, mirrored, pixel_aspect,
                                   start_points, primaries, transfer, video_streams, stream_index,
                                   interlaced, field_order, start_time, audio_streams, colorspace)

namespace cli {
namespace {

void print(const VideoInfo& v) {
  fmt::print("{}\n  {} frames, {:.3f} s, {:.3f} frames/s{}{}\n", v.path, v.frames, v.duration,
             v.fps, v.variable_rate ? " on average" : "",
             v.start_time != 0 ? fmt::format(", starts at {:.3f} s", v.start_time) : "");
  fmt::print("  {}x{}{}{}{}{}\n", v.width, v.height,
             v.rotation != 0 ? fmt::format(", turned {} degrees", v.rotation) : "",
             v.mirrored ? ", mirrored" : "",
             v.pixel_aspect != 1 ? fmt::format(", pixel aspect {:.3f}", v.pixel_aspect) : "",
             !v.interlaced                  ? ""
             : v.field_order == "top_first" ? ", interlaced (top field first)"
                                            : ", interlaced (bottom field first)");
  fmt::print("  {} in {}, {} start point{}{}\n", v.codec, v.container, v.start_points,
             v.start_points == 1 ? "" : "s",
             v.video_streams > 1 ? fmt::format(", one of {} video streams", v.video_streams) : "");
  fmt::print("  {}-bit {}, {}{}, {} range{}{}{}\n", v.bit_depth, v.chroma, v.matrix,
             v.matrix_tagged ? "" : " (assumed)", v.full_range ? "full" : "limited",
             v.primaries != "unknown" ? ", primaries " + v.primaries : "",
             v.transfer != "unknown" ? ", transfer " + v.transfer : "",
             v.transfer == "smpte2084"      ? " (HDR, PQ)"
             : v.transfer == "arib-std-b67" ? " (HDR, HLG)"
                                            : "");
  for (const AudioStreamInfo& audio : v.audio_streams) {
    fmt::print("  sound: {}, {} Hz, {} channel{}{}\n", audio.codec, audio.sample_rate,
               audio.channels, audio.channels == 1 ? "" : "s",
               audio.language.empty() ? "" : ", " + audio.language);
  }
}

}  // namespace

int probe_command(const std::vector<std::string>& inputs, int stream, bool json) {
  std::vector<VideoInfo> videos;
  int status = kDone;
  for (const std::string& input : inputs) {
    const auto on_failure = [&](const InputError& error) {
      complain(error.what());
      status = kFailed;
    };
    for (const VideoInfo& video : probe(input, stream, on_failure))
      json ? videos.push_back(video) : print(video);
  }
  if (json)
    fmt::print("{}\n", nlohmann::json(videos).dump(2, ' ', false,
                                                   nlohmann::json::error_handler_t::replace));
  return status;
}

}  // namespace cli
}  // namespace reelfeed
