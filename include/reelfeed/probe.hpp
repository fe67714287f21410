#pragma once
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "reelfeed/audio_stream.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

struct VideoInfo {
  std::string path;
  std::string container;
  std::string codec;
  std::int64_t frames = 0;  ///< Exact: as many as a full decode shows.
  int width = 0;            ///< Of the first frame, upright.
  int height = 0;
  double fps = 0;       ///< The average.
  double duration = 0;  ///< Seconds from the first frame to the end of the last.
  bool variable_rate = false;
  int bit_depth = 8;
  std::string chroma;  ///< "4:2:0" and the like, "gray" or "rgb".
  std::string matrix;  ///< The one that reelfeed uses, which is a guess unless `matrix_tagged`.
  bool matrix_tagged = false;
  bool full_range = false;
  int rotation = 0;       ///< Degrees clockwise by which the stored picture is turned,
  bool mirrored = false;  ///< and whether it is then mirrored left to right.
  double pixel_aspect = 1;
  std::int64_t start_points = 0;  ///< Random access points; their number limits parallel decoding.
  /// As FFmpeg names them, such as "bt2020", and "smpte2084" (PQ) or "arib-std-b67" (HLG). They are
  /// "unknown" if the video has no such tag.
  std::string primaries{};
  std::string transfer{};
  int video_streams = 1;    ///< In the file, not counting cover art.
  int stream_index = 0;     ///< Among all streams of the file, as ffprobe numbers them.
  bool interlaced = false;  ///< Some or all frames hold two fields, woven together.
  std::string field_order = "progressive";  ///< Or "top_first" or "bottom_first".
  /// The timestamp of the first frame, in seconds. All other times count from that frame.
  double start_time = 0;
  std::vector<AudioStreamInfo> audio_streams{};
  std::string colorspace{};  ///< The tag of the matrix as FFmpeg names it, or "unknown".
};

/// Describes each video or image sequence that `input` names, in any form that run() takes.
/// One that cannot be read throws InputError or, given `on_failure`, is passed there and left out.
std::vector<VideoInfo> probe(const std::string& input,
                             const std::function<void(const InputError&)>& on_failure = {});

/// The same for another video stream than the first.
std::vector<VideoInfo> probe(const std::string& input, int stream,
                             const std::function<void(const InputError&)>& on_failure);

}  // namespace reelfeed
