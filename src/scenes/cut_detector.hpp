#pragma once
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "scenes/difference.hpp"

namespace reelfeed {

/// Finds hard cuts, fades through black or white, and cross-fades in consecutive frames.
/// docs/scenes.md gives the rules. It keeps only a few seconds of frames.
class CutDetector {
 public:
  explicit CutDetector(double frames_per_second);

  void add(const Signature& frame);
  /// The first frame of each scene but the first, ascending. Frames count from 0, as they were
  /// added.
  std::vector<std::int64_t> finish();

 private:
  struct Entry {
    MeasuredFrame frame;
    float step = 0;  ///< The residual against the frame before.
  };
  struct CrossFade {
    std::int64_t middle = 0;
    std::int64_t end = 0;
    float error = 0;
  };

  std::int64_t end() const { return first_ + std::ssize(window_); }
  const MeasuredFrame& frame(std::int64_t n) const { return window_[n - first_].frame; }
  float step(std::int64_t n) const { return window_[n - first_].step; }
  std::int64_t frames_in(double seconds, std::int64_t least) const;

  void examine(std::int64_t n);
  void mark(std::int64_t n);

  float usual_step(std::int64_t before, std::int64_t after) const;
  bool is_same_shot(std::int64_t a, std::int64_t b) const;
  bool is_hard_cut(std::int64_t n) const;
  bool begin_blank(std::int64_t n);
  void look_for_cross_fade(std::int64_t n);
  void accept_cross_fade();

  double rate_;
  std::int64_t flash_;  ///< The longest flash, in frames.
  std::int64_t reach_;  ///< How many frames are kept on each side of the one that is examined.
  std::deque<Entry> window_;
  std::int64_t first_ = 0;  ///< The number of the window's first frame.
  std::int64_t next_ = 0;   ///< The next to examine.

  std::vector<std::int64_t> cuts_;
  std::int64_t settled_ = 0;    ///< The frames up to this one belong to a transition that is found.
  std::optional<float> blank_;  ///< In a long run of blank frames, their least contrast.
  std::optional<CrossFade> cross_fade_;  ///< The best so far of some that overlap.
};

}  // namespace reelfeed
