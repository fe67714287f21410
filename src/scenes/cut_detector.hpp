#pragma once
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "scenes/bars.hpp"
#include "scenes/difference.hpp"

namespace reelfeed {

/// Finds hard cuts, fades through black or white, and cross-fades in consecutive frames.
/// docs/scenes.md gives the rules. It drops repeated frames, and keeps a fixed number of the
/// others.
class CutDetector {
 public:
  explicit CutDetector(double frames_per_second);

  void add(const Signature& frame);
  /// The first frame of each scene but the first, ascending. Frames count from 0, as they were
  /// added.
  std::vector<std::int64_t> finish();

 private:
  /// A frame and its repeats. The private functions count in these, except where they say frames.
  struct Picture {
    Signature signature;
    Content content;
    std::int64_t frame = 0;  ///< The number of its first frame.
    float change = 0;        ///< The greatest difference from the picture before.
    bool still = false;      ///< It repeats the picture before, which has lasted too long.

    /// These are computed when they are needed, and again if the bars change.
    PictureArea area{};
    std::optional<MeasuredFrame> measured{};
    std::optional<float> step{};
  };
  struct CrossFade {
    std::int64_t middle_frame = 0;
    std::int64_t end = 0;
    float error = 0;
  };

  std::int64_t end() const { return first_ + std::ssize(window_); }
  const MeasuredFrame& picture(std::int64_t n) const;
  float step(std::int64_t n) const;
  std::int64_t frame_of(std::int64_t n) const;
  /// For how many frames the pictures from `first` to before `stop` are shown.
  std::int64_t length(std::int64_t first, std::int64_t stop) const {
    return frame_of(stop) - frame_of(first);
  }
  std::int64_t picture_at(std::int64_t frame) const;
  std::int64_t frames_in(double seconds, std::int64_t least) const;

  void examine(std::int64_t n);
  void find_bars(std::int64_t n);
  void mark(std::int64_t frame);

  std::vector<float> steps_from(std::int64_t n, int direction, std::size_t most) const;
  float usual_step(std::int64_t before, std::int64_t after) const;
  bool is_same_shot(std::int64_t a, std::int64_t b) const;
  bool stands_out(std::int64_t n) const;
  bool is_new_slide(std::int64_t n) const;
  bool is_hard_cut(std::int64_t n) const;
  bool begin_blank(std::int64_t n);
  void look_for_cross_fade(std::int64_t n);
  void accept_cross_fade();

  double rate_;
  std::int64_t flash_;  ///< The longest flash, in frames.
  std::int64_t reach_;  ///< How many pictures are kept on each side of the one that is examined.
  std::int64_t frames_ = 0;  ///< How many were added.
  mutable std::deque<Picture> window_;
  std::int64_t first_ = 0;  ///< The number of the window's first picture.
  std::int64_t next_ = 0;   ///< The next to examine.
  PictureArea area_;        ///< The part of the pictures that is compared.

  std::vector<std::int64_t> cuts_;  ///< In frames.
  std::int64_t settled_ = 0;        ///< The pictures up to this one belong to a known transition.
  std::optional<float> blank_;      ///< In a long run of blank frames, their least contrast.
  std::optional<CrossFade> cross_fade_;  ///< The best so far of some that overlap.
};

}  // namespace reelfeed
