// Which frames of one video make a clip.
#pragma once
#include <vector>

#include "core/random.hpp"
#include "core/span.hpp"
#include "reelfeed/loader_options.hpp"

namespace reelfeed {

/// A part of a video as a list gives it. Negative numbers count from the end, as does an end of 0.
struct Excerpt {
  double start = 0;
  double end = 0;
};

/// The sampling of `options`, over the frames that lie wholly within an excerpt.
class ClipSampler {
 public:
  /// Both must outlive it.
  ClipSampler(const LoaderOptions& options, const Index& index, Excerpt excerpt);

  std::int64_t frames() const { return end_ - first_; }
  /// Whether the excerpt is shorter than a clip.
  bool is_short() const;
  /// How many windows there are. A short video has one, unless it has no frame at all.
  std::int64_t windows() const;
  /// The frames of a clip, padded as `short_video` says. The excerpt must not be empty.
  std::vector<std::int64_t> clip(std::int64_t window, Random& random) const;

 private:
  /// The frame that is `position` frames or steps of time after `origin`; `end_` if none is.
  std::int64_t frame(std::int64_t origin, std::int64_t position) const;
  std::int64_t positions() const;
  std::int64_t length() const;
  std::int64_t reach() const { return (length() - 1) * options_.stride; }

  const LoaderOptions& options_;
  const Index& index_;
  std::int64_t first_;
  std::int64_t end_;
};

}  // namespace reelfeed
