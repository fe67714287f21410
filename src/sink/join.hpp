#pragma once
#include <filesystem>
#include <vector>

#include "core/pulse.hpp"
#include "io/staged_file.hpp"
#include "sink/video_encoder.hpp"

namespace reelfeed {

struct JoinPlan {
  VideoSettings settings;
  std::vector<std::filesystem::path> segments;  ///< In order.
  /// When each frame appears on the source's clock, then when the last one ends.
  std::vector<std::int64_t> times;
  Ratio time_base;
  std::vector<Jump> jumps;
  std::string sound_source;  ///< The video to take the sound from, if any.
  bool trim_start = false;   ///< Leave out the sound before the first frame.
  bool trim_end = false;     ///< And that after the last.
};

/// Writes the segments' packets into one container as they are, with the source's times and sound.
void join_segments(const JoinPlan& plan, StagedFile& file, Pulse& pulse);

}  // namespace reelfeed
