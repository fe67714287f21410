#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "core/span.hpp"

namespace reelfeed {

/// The times and the size of a video's frames, in a few bytes. That is enough to count its clips.
struct Outline {
  /// Frames that follow each other and last equally long.
  struct Run {
    std::int64_t frames = 0;
    std::int64_t ticks = 0;
  };

  static Outline of(const Index& index);

  /// Adds frames at the end.
  void add(std::int64_t frames, std::int64_t ticks);
  /// Counts in ticks that are `resolution` times as long, which must divide every duration.
  void coarsen(std::int64_t resolution);
  /// An Index without packets, which can be sampled but not decoded.
  Index to_index(std::string path) const;

  Size size;
  Ratio time_base;
  std::int64_t first_time = 0;
  std::vector<Run> runs;
};

}  // namespace reelfeed
