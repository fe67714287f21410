#include "scenes/cut_detector.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace reelfeed {
namespace {

/// A cut's residual exceeds kLeastCut plus this many times that of the frames around it.
constexpr float kCutRatio = 2;
constexpr float kLeastCut = 0.12F;
/// Frames that correlate as well as this show the same picture, if in another light.
constexpr float kSamePicture = 0.88F;
/// A picture that is nearer than this to the average of two others is a mix of them.
constexpr float kMostBlendError = 0.36F;
/// A fade has reached black or white when this much of the contrast is left.
constexpr float kFadedContrast = 0.15F;
/// Levels of contrast that noise can have.
constexpr float kBlankContrast = 2.5F;

constexpr double kFlashSeconds = 0.3;
/// A picture that is repeated for this long is still, rather than part of a slow sequence.
constexpr double kStillSeconds = 0.6;
/// Under this many frames a second, each frame is a still picture.
constexpr double kSlideShowRate = 0.5;
/// Blank frames between two fades are a scene of their own if they last this long.
constexpr double kBlankSceneSeconds = 1;

/// The contrast of a black or white frame. Any other counts as full of contrast.
float contrast_if_blank(const MeasuredFrame& frame) {
  return frame.mean < 48 ? frame.contrast : frame.inner_mean > 208 ? frame.inner_contrast : 255;
}

}  // namespace

CutDetector::CutDetector(double frames_per_second)
    : rate_(std::isfinite(frames_per_second) ? std::clamp(frames_per_second, 0.1, 120.0) : 30),
      flash_(rate_ < kSlideShowRate ? 0 : frames_in(kFlashSeconds, 1)),
      reach_(frames_in(2 * kBlankSceneSeconds, 16)) {}

std::int64_t CutDetector::frames_in(double seconds, std::int64_t least) const {
  return std::max<std::int64_t>(std::llround(seconds * rate_), least);
}

/// The picture without its bars.
const MeasuredFrame& CutDetector::picture(std::int64_t n) const {
  Picture& kept = window_[n - first_];
  if (!kept.measured || kept.area != area_) {
    kept.area = area_;
    kept.measured.emplace(without_bars(kept.signature, area_));
    kept.step.reset();
  }
  return *kept.measured;
}

/// The residual against the picture before.
float CutDetector::step(std::int64_t n) const {
  const MeasuredFrame& measured = picture(n);
  std::optional<float>& known = window_[n - first_].step;
  if (!known) known = residual(picture(n - 1), measured);
  return *known;
}

std::int64_t CutDetector::frame_of(std::int64_t n) const {
  return n < end() ? window_[n - first_].frame : frames_;
}

/// The picture that a frame shows. It is first_ - 1 for a frame before the window.
std::int64_t CutDetector::picture_at(std::int64_t frame) const {
  return first_ - 1 +
         (std::ranges::upper_bound(window_, frame, {}, &Picture::frame) - window_.begin());
}

/// Animation and changes of rate repeat frames. A repeat differs by coding noise, which is small
/// beside the motion before it, though it grows with that.
void CutDetector::add(const Signature& signature) {
  constexpr float kNoisePerMotion = 0.25F;
  constexpr float kLeastNoise = 1;
  constexpr float kMostNoise = 5;
  const std::int64_t frame = frames_++;
  float change = 0;
  bool repeated = false;
  if (!window_.empty()) {
    float motion = window_.back().change;
    if (window_.size() > 1) motion = std::max(motion, window_[window_.size() - 2].change);
    change = greatest_difference(window_.back().signature, signature);
    repeated = change < std::clamp(kNoisePerMotion * motion, kLeastNoise, kMostNoise);
    if (repeated && frame - window_.back().frame < frames_in(kStillSeconds, 1)) return;
  }
  window_.push_back({signature, Content::of(signature), frame, change, repeated});
  if (next_ + reach_ < end()) examine(next_++);
  for (; first_ + reach_ < next_; ++first_) window_.pop_front();
}

std::vector<std::int64_t> CutDetector::finish() {
  while (next_ < end()) examine(next_++);
  accept_cross_fade();
  return std::move(cuts_);
}

void CutDetector::examine(std::int64_t n) {
  find_bars(n);
  if (blank_) {
    const float contrast = contrast_if_blank(picture(n));
    blank_ = std::min(*blank_, contrast);
    if (contrast > *blank_ + kBlankContrast) {
      blank_.reset();
      mark(frame_of(n));
    } else if (is_hard_cut(n)) {
      mark(frame_of(n));
    }
    settled_ = n;
    return;
  }
  if ((n <= settled_ && n > 0) || begin_blank(n) || n == 0) return;
  if (is_hard_cut(n)) {
    if (cross_fade_ && cross_fade_->end >= n) cross_fade_.reset();
    mark(frame_of(n));
    settled_ = n;
  } else {
    look_for_cross_fade(n);
  }
}

/// Only what is plain in all the pictures around `n` is a bar.
void CutDetector::find_bars(std::int64_t n) {
  constexpr std::int64_t kAround = 8;
  Content content;
  for (std::int64_t i = std::max(first_, n - kAround); i < std::min(end(), n + kAround); ++i) {
    content.rows |= window_[i - first_].content.rows;
    content.columns |= window_[i - first_].content.columns;
  }
  area_ = PictureArea::of(content);
}

/// Of two cuts that are only a frame or two apart, as when a cut has a mixed frame, the first
/// counts. One or two stray frames at the start are no scene either.
void CutDetector::mark(std::int64_t frame) {
  accept_cross_fade();
  if (frame - (cuts_.empty() ? 0 : cuts_.back()) >= frames_in(0.1, 1)) cuts_.push_back(frame);
}

/// The steps from `n` on in one direction, as far as the motion lasts.
std::vector<float> CutDetector::steps_from(std::int64_t n, int direction, std::size_t most) const {
  std::vector<float> steps;
  if (rate_ < kSlideShowRate) return steps;
  for (; n > first_ && n < end() && !window_[n - first_].still && steps.size() < most;
       n += direction)
    steps.push_back(step(n));
  return steps;
}

/// How much pictures usually differ up to `before` and after `after`: the mean of the two sides'
/// medians.
float CutDetector::usual_step(std::int64_t before, std::int64_t after) const {
  constexpr std::size_t kSteps = 5;
  float sum = 0;
  float sides = 0;
  for (const auto& [from, direction] : {std::pair(before, -1), std::pair(after + 1, 1)}) {
    std::vector<float> steps = steps_from(from, direction, kSteps);
    std::ranges::sort(steps);
    // A lone step among still frames is another cut.
    if (steps.size() > 1) sum += steps[(steps.size() - 1) / 2];
    if (from > first_ && from < end()) ++sides;
  }
  return sum / std::max(sides, 1.0F);
}

/// Whether two frames, a few apart, differ no more than the motion around them explains.
bool CutDetector::is_same_shot(std::int64_t a, std::int64_t b) const {
  const float usual = usual_step(a, b);
  const float allowed = kLeastCut + usual * (kCutRatio + static_cast<float>(b - a - 1) / 2);
  return residual(picture(a), picture(b)) < allowed;
}

/// Whether the step to `n` is much greater than those around it.
bool CutDetector::stands_out(std::int64_t n) const {
  if (step(n) < kLeastCut + kCutRatio * usual_step(n - 1, n)) return false;
  // Telecine weaves two frames of a pan into one, which no shift explains. But that frame changes
  // about half as much as the others of the pan.
  constexpr float kMostWovenChange = 0.65F;
  for (const std::int64_t other : {n - 1, n + 1}) {
    if (other > first_ && other < end() && kCutRatio * step(other) < step(n) &&
        window_[n - first_].change < kMostWovenChange * window_[other - first_].change) {
      return false;
    }
  }
  // A sudden movement, unlike a cut, takes several pictures.
  int similar = 0;
  for (const int direction : {-1, 1}) {
    for (const float other : steps_from(n + direction, direction, 2))
      similar += kCutRatio * other > step(n) ? 1 : 0;
  }
  return similar < 2;
}

/// At a few pictures a second, the steps around a cut are large, and may be cuts themselves. So it
/// is enough that the two pictures have nothing in common.
bool CutDetector::is_new_slide(std::int64_t n) const {
  constexpr double kLeastSeconds = 0.4;
  constexpr double kLeastSecondsIfRepeated = 0.22;
  constexpr float kLeastResidual = 0.65F;
  constexpr float kLeastHistogramDistance = 0.2F;
  constexpr float kMostCorrelation = 0.45F;
  const auto shown = static_cast<double>(std::max(length(n - 1, n), length(n, n + 1)));
  return shown >= (shown > 1 ? kLeastSecondsIfRepeated : kLeastSeconds) * rate_ &&
         step(n) > kLeastResidual &&
         histogram_distance(picture(n - 1), picture(n)) > kLeastHistogramDistance &&
         correlation(picture(n - 1), picture(n)) < kMostCorrelation;
}

bool CutDetector::is_hard_cut(std::int64_t n) const {
  const float jump = step(n);
  if (jump < kLeastCut || !(stands_out(n) || is_new_slide(n))) return false;
  if (correlation(picture(n - 1), picture(n)) > kSamePicture) return false;
  // At a low rate, a whole fade may be one mixed picture, which has its cut already.
  if (n - 1 == settled_ && n - 1 > first_ && length(n - 1, n) == 1 &&
      blend_error(picture(n - 2), picture(n - 1), picture(n)) < kMostBlendError)
    return false;
  // After a flash, the picture comes back. This may be its start, its end, or lie within it.
  const float colours = std::max(histogram_distance(picture(n - 1), picture(n)), jump) / 2;
  for (std::int64_t a = n - 1; a >= first_ && length(a + 1, n) <= flash_; --a) {
    for (std::int64_t b = n; b < end() && length(a + 1, b) <= flash_; ++b) {
      if (histogram_distance(picture(a), picture(b)) < colours &&
          residual(picture(a), picture(b)) < jump / 2 && is_same_shot(a, b)) {
        return false;
      }
    }
  }
  return true;
}

/// If frame `n` is the first of some black or white frames, handles them and returns true.
bool CutDetector::begin_blank(std::int64_t n) {
  float least = contrast_if_blank(picture(n));
  if (least >= kFadedContrast * 128) return false;  // No picture has more contrast than 128.
  float before = 0;
  for (std::int64_t i = std::max({first_, settled_, picture_at(frame_of(n) - reach_)}); i < n; ++i)
    before = std::max(before, picture(i).inner_contrast);
  const bool faded = before > 3 * kBlankContrast && least < kFadedContrast * before;
  if (!faded && (n > 0 || least > kBlankContrast)) return false;

  std::int64_t stop = n;
  const std::int64_t scene = frames_in(kBlankSceneSeconds, 2);
  for (; stop < end() && length(n, stop) < scene &&
         contrast_if_blank(picture(stop)) <= least + kBlankContrast;
       ++stop)
    least = std::min(least, contrast_if_blank(picture(stop)));

  // The fades on both sides last as long as the contrast keeps changing in one direction.
  const auto rises = [&](std::int64_t from, std::int64_t to) {
    return picture(to).inner_contrast > 1.08F * picture(from).inner_contrast &&
           !is_new_slide(std::max(from, to));
  };
  std::int64_t from = n - 1;
  while (from > std::max(first_, settled_) && rises(from, from - 1)) --from;
  std::int64_t to = stop;
  while (to + 1 < end() && rises(to, to + 1)) ++to;
  const bool inside = n > 0 && stop < end();
  // A flash may still brighten the picture when its contrast is back.
  for (std::int64_t after = to; inside && after < end() && length(n, stop) <= flash_ &&
                                length(from + 1, after) <= flash_ + 1;
       ++after) {
    if (is_same_shot(from, after)) {
      settled_ = after;
      return true;
    }
  }

  if (cross_fade_ && cross_fade_->end > from) cross_fade_.reset();
  while (!cuts_.empty() && cuts_.back() > frame_of(from)) cuts_.pop_back();
  const bool abrupt = (n == 0 || from + 1 == n) && (stop == end() || to == stop);
  if (length(n, stop) >= scene || (abrupt && length(n, stop) > flash_)) {
    if (n > 0) mark(frame_of(n));
    blank_ = contrast_if_blank(picture(n));
    settled_ = n;
  } else {
    if (inside) mark((frame_of(n) + frame_of(stop)) / 2);
    settled_ = to;
  }
  return true;
}

/// In the middle of a cross-fade, a frame is the average of two unrelated frames on either side,
/// and so has less detail than they have.
void CutDetector::look_for_cross_fade(std::int64_t n) {
  constexpr double kLongestSeconds = 2.5;
  constexpr float kMostDetail = 0.75F;
  constexpr float kMostCorrelation = 0.6F;
  constexpr float kLeastResidual = 0.35F;
  constexpr float kLeastHistogramDistance = 0.15F;
  if (cross_fade_ && n > cross_fade_->end) accept_cross_fade();
  const std::int64_t middle = frame_of(n) + (length(n, n + 1) - 1) / 2;
  for (const double seconds : {0.1, 0.2, 0.35, 0.6, 1.0}) {
    const std::int64_t half = frames_in(seconds, 2);
    const std::int64_t from = std::min(picture_at(middle - half), n - 2);
    const std::int64_t to = std::max(picture_at(middle + half), n + 2);
    if (from < std::max(first_, settled_) || to >= end() || middle + half >= frames_) break;
    if (length(from, to) > frames_in(kLongestSeconds, 0)) break;
    const MeasuredFrame& a = picture(from);
    const MeasuredFrame& b = picture(to);
    if (picture(n).detail > kMostDetail * (a.detail + b.detail) / 2) continue;
    const float error = blend_error(a, picture(n), b);
    if (error > (cross_fade_ ? cross_fade_->error : kMostBlendError)) continue;
    if (std::min(a.inner_contrast, b.inner_contrast) < 3 * kBlankContrast ||
        correlation(a, b) > kMostCorrelation ||
        std::max(correlation(a, picture(n)), correlation(picture(n), b)) > 0.985F ||
        histogram_distance(a, b) < kLeastHistogramDistance || residual(a, b) < kLeastResidual) {
      continue;
    }
    cross_fade_ = {frame_of(n), to, error};
  }
}

void CutDetector::accept_cross_fade() {
  if (const auto found = std::exchange(cross_fade_, std::nullopt)) {
    cuts_.push_back(found->middle_frame);
    settled_ = std::max(settled_, found->end);
  }
}

}  // namespace reelfeed
