// Which frames of one video make a clip.
#pragma once
#include <optional>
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

/// How far a time may miss a frame's, at the ends of an excerpt and in the steps of `fps`.
enum class Rounding {
  any,        ///< As snap_to_frame() and frame_on_screen() allow.
  half_tick,  ///< Half a tick and at most 0.5 ms, as in loader states of version 1.
};

/// The frames of a clip, and the time in the video for which each was taken.
struct ClipFrames {
  std::vector<std::int64_t> frames{};
  std::vector<double> seconds{};
};

/// The place of the `i`-th of `count` items that are spread evenly from the first to the last of
/// `places`. A single one is in the middle.
inline std::int64_t spread_evenly(std::int64_t i, std::int64_t count, std::int64_t places) {
  return count == 1 ? places / 2 : (i * (places - 1) + (count - 1) / 2) / (count - 1);
}

inline bool has_view_grid(const LoaderOptions& options) {
  return options.views && options.views->is_grid();
}

/// A camera's offset as a number of frames. Outside the video, that goes by its mean rate.
std::int64_t offset_frames(const Index& index, double seconds);

/// The sampling of `options`, over the frames that lie wholly within an excerpt.
class ClipSampler {
 public:
  /// The first two must outlive it. `offset` is the time in the video, in seconds, from which the
  /// excerpt's positive numbers count.
  ClipSampler(const LoaderOptions& options, const Index& index, Excerpt excerpt, double offset = 0,
              Rounding rounding = Rounding::any);

  std::int64_t first() const { return first_; }
  std::int64_t frames() const { return end_ - first_; }
  /// Whether the excerpt is shorter than a clip.
  bool is_short() const;
  /// How many windows there are. A short video has one, unless it has no frame at all.
  std::int64_t windows() const;
  /// The frames of a clip, padded as `short_video` says. The excerpt must not be empty. With
  /// a grid of views, `window` counts the grid's clips. Throws InputError if a step of `fps` has no
  /// frame within the tolerance.
  ClipFrames clip(std::int64_t window, Random& random) const;

 private:
  /// The frame that is `position` frames or steps of time after `origin`; `end_` if none is.
  std::int64_t frame(std::int64_t origin, std::int64_t position) const;
  /// As frame_on_screen(), with this sampler's rounding.
  std::optional<std::int64_t> frame_at(double seconds) const;
  std::int64_t positions() const;
  std::int64_t length() const;
  /// The frame at which a random clip, or one of the grid, starts.
  std::int64_t start(std::int64_t window, Random& random) const;
  ClipFrames segments(std::int64_t window, Random& random) const;
  ClipFrames spread(std::int64_t count) const;
  void append(ClipFrames& clip, std::int64_t frame) const;
  std::int64_t reach() const { return (length() - 1) * options_.stride; }

  const LoaderOptions& options_;
  const Index& index_;
  double half_tick_ = 0;  ///< In seconds, or 0 with any other rounding.
  std::int64_t first_;
  std::int64_t end_;
};

}  // namespace reelfeed
