#pragma once
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "core/cancel_token.hpp"
#include "io/staged_file.hpp"
#include "sink/video_settings.hpp"

namespace reelfeed {

struct JoinPlan {
  VideoSettings settings;
  std::vector<std::filesystem::path> segments;  ///< In order.
  std::vector<std::int64_t> times;  ///< The PTS of each frame, then the end of the last.
  Ratio time_base;
  double start = 0;  ///< When the first frame appears, in seconds on the source's clock.

  /// The video whose file has the audio, subtitles, chapters and tags to carry over, if any.
  std::shared_ptr<const Stream> source;
  std::shared_ptr<const Index> index;  ///< Of that video, unless it is sound alone.
  std::vector<Jump> jumps;             ///< Of that video.
  /// For closed captions and HDR10+: its frame for each frame of the output.
  std::vector<std::int64_t> frames;
  bool keeps_colours = false;  ///< No operation or function has changed them.
  /// The segments hold packets of `source` as they are. Of the settings, only the rate counts.
  bool copied = false;
  bool in_shard = false;    ///< Its container is then chosen by another flag, which errors name.
  std::string comment;      ///< For the file's tag of that name.
  bool trim_start = false;  ///< Leave out what comes before the first frame.
  bool trim_end = false;    ///< And what comes after the last.
  bool is_clip = false;  ///< It takes nothing from outside its frames, even at the source's ends.
  bool audio = true;     ///< Whether the source's audio is carried over.
  bool recodes_audio = false;  ///< Even if the container could hold it as it is.
};

/// Writes the segments' packets into one container as they are, beside what is carried over from
/// the source. Returns a warning for each part of the source that is left out.
std::vector<std::string> join_segments(const JoinPlan& plan, StagedFile& file, CancelToken& cancel);

}  // namespace reelfeed
