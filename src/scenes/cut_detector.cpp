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
/// A smaller residual means that a frame is repeated, as in animation or after a change of rate.
constexpr float kRepeatedFrame = 0.012F;
/// A fade has reached black or white when this much of the contrast is left.
constexpr float kFadedContrast = 0.15F;
/// Levels of contrast that noise can have.
constexpr float kBlankContrast = 2.5F;

constexpr double kFlashSeconds = 0.3;
/// Blank frames between two fades are a scene of their own if they last this long.
constexpr double kBlankSceneSeconds = 1;

/// The contrast of a black or white frame. Any other counts as full of contrast.
float contrast_if_blank(const MeasuredFrame& frame) {
  return frame.mean < 48 ? frame.contrast : frame.inner_mean > 208 ? frame.inner_contrast : 255;
}

}  // namespace

CutDetector::CutDetector(double frames_per_second)
    : rate_(std::isfinite(frames_per_second) ? std::clamp(frames_per_second, 1.0, 120.0) : 30),
      flash_(frames_in(kFlashSeconds, 2)),
      reach_(frames_in(2 * kBlankSceneSeconds, 16)) {}

std::int64_t CutDetector::frames_in(double seconds, std::int64_t least) const {
  return std::max<std::int64_t>(std::llround(seconds * rate_), least);
}

void CutDetector::add(const Signature& signature) {
  const MeasuredFrame added(signature);
  window_.push_back({added, window_.empty() ? 0 : residual(window_.back().frame, added)});
  if (next_ + reach_ < end()) examine(next_++);
  for (; first_ + reach_ < next_; ++first_) window_.pop_front();
}

std::vector<std::int64_t> CutDetector::finish() {
  while (next_ < end()) examine(next_++);
  accept_cross_fade();
  return std::move(cuts_);
}

void CutDetector::examine(std::int64_t n) {
  if (blank_) {
    const float contrast = contrast_if_blank(frame(n));
    blank_ = std::min(*blank_, contrast);
    if (contrast > *blank_ + kBlankContrast) {
      blank_.reset();
      mark(n);
    } else if (is_hard_cut(n)) {
      mark(n);
    }
    settled_ = n;
    return;
  }
  if ((n <= settled_ && n > 0) || begin_blank(n) || n == 0) return;
  if (is_hard_cut(n)) {
    if (cross_fade_ && cross_fade_->end >= n) cross_fade_.reset();
    mark(n);
    settled_ = n;
  } else {
    look_for_cross_fade(n);
  }
}

/// Of two cuts that are only a frame or two apart, as when a cut has a mixed frame, the first
/// counts. One or two stray frames at the start are no scene either.
void CutDetector::mark(std::int64_t n) {
  accept_cross_fade();
  if (n - (cuts_.empty() ? 0 : cuts_.back()) >= frames_in(0.1, 1)) cuts_.push_back(n);
}

/// How much frames usually differ up to `before` and after `after`: the mean of the two sides'
/// medians. Repeated frames do not count.
float CutDetector::usual_step(std::int64_t before, std::int64_t after) const {
  constexpr std::size_t kSteps = 5;
  const std::int64_t far = frames_in(0.4, kSteps);
  float sum = 0;
  float sides = 0;
  for (const auto& [from, direction] : {std::pair(before, -1), std::pair(after + 1, 1)}) {
    std::vector<float> steps;
    std::int64_t seen = 0;
    for (std::int64_t n = from; seen < far && n > first_ && n < end() && steps.size() < kSteps;
         n += direction, ++seen) {
      if (step(n) > kRepeatedFrame) steps.push_back(step(n));
    }
    std::ranges::sort(steps);
    // A lone step among still frames is another cut.
    if (steps.size() > 1) sum += steps[(steps.size() - 1) / 2];
    if (seen > 0) ++sides;
  }
  return sum / std::max(sides, 1.0F);
}

/// Whether two frames, a few apart, differ no more than the motion around them explains.
bool CutDetector::is_same_shot(std::int64_t a, std::int64_t b) const {
  const float usual = usual_step(a, b);
  const float allowed = kLeastCut + usual * (kCutRatio + static_cast<float>(b - a - 1) / 2);
  return residual(frame(a), frame(b)) < allowed;
}

bool CutDetector::is_hard_cut(std::int64_t n) const {
  const float jump = step(n);
  if (jump < kLeastCut || jump < kLeastCut + kCutRatio * usual_step(n - 1, n)) return false;
  // A sudden movement, unlike a cut, takes several frames.
  std::vector<float> nearest{0, 0};
  for (const std::int64_t other : {n - 2, n - 1, n + 1, n + 2}) {
    if (other > first_ && other < end()) nearest.push_back(step(other));
  }
  std::ranges::sort(nearest, std::greater());
  if (jump < kCutRatio * nearest[1]) return false;
  if (correlation(frame(n - 1), frame(n)) > kSamePicture) return false;
  // After a flash, the picture comes back. This may be its start, its end, or lie within it.
  const float colours = std::max(histogram_distance(frame(n - 1), frame(n)), jump) / 2;
  for (std::int64_t a = n - 1; a >= std::max(n - 1 - flash_, first_); --a) {
    for (std::int64_t b = n; b <= a + 1 + flash_ && b < end(); ++b) {
      if (histogram_distance(frame(a), frame(b)) < colours &&
          residual(frame(a), frame(b)) < jump / 2 && is_same_shot(a, b)) {
        return false;
      }
    }
  }
  return true;
}

/// If frame `n` is the first of some black or white frames, handles them and returns true.
bool CutDetector::begin_blank(std::int64_t n) {
  float least = contrast_if_blank(frame(n));
  float before = 0;
  for (std::int64_t i = std::max(first_, settled_); i < n; ++i)
    before = std::max(before, frame(i).inner_contrast);
  const bool faded = before > 3 * kBlankContrast && least < kFadedContrast * before;
  if (!faded && (n > 0 || least > kBlankContrast)) return false;

  std::int64_t stop = n;
  const std::int64_t limit = std::min(end(), n + frames_in(kBlankSceneSeconds, 2));
  for (; stop < limit && contrast_if_blank(frame(stop)) <= least + kBlankContrast; ++stop)
    least = std::min(least, contrast_if_blank(frame(stop)));

  // The fades on both sides last as long as the contrast keeps changing in one direction.
  const auto rises = [&](std::int64_t from, std::int64_t to) {
    return frame(to).inner_contrast > 1.08F * frame(from).inner_contrast;
  };
  std::int64_t from = n - 1;
  while (from > std::max(first_, settled_) && rises(from, from - 1)) --from;
  std::int64_t to = stop;
  while (to + 1 < end() && rises(to, to + 1)) ++to;
  const bool inside = n > 0 && stop < end();
  if (inside && stop - n <= flash_ && to - from <= flash_ + 2 && is_same_shot(from, to)) {
    settled_ = to;
    return true;
  }

  if (cross_fade_ && cross_fade_->end > from) cross_fade_.reset();
  while (!cuts_.empty() && cuts_.back() > from) cuts_.pop_back();
  const bool abrupt = (n == 0 || from + 1 == n) && (stop == end() || to == stop);
  if (stop - n >= frames_in(kBlankSceneSeconds, 2) || (abrupt && stop - n > flash_)) {
    if (n > 0) mark(n);
    blank_ = contrast_if_blank(frame(n));
    settled_ = n;
  } else {
    if (inside) mark((n + stop) / 2);
    settled_ = to;
  }
  return true;
}

/// In the middle of a cross-fade, a frame is the average of two unrelated frames on either side,
/// and so has less detail than they have.
void CutDetector::look_for_cross_fade(std::int64_t n) {
  constexpr float kMostBlendError = 0.36F;
  constexpr float kMostDetail = 0.75F;
  constexpr float kMostCorrelation = 0.6F;
  constexpr float kLeastResidual = 0.35F;
  constexpr float kLeastHistogramDistance = 0.15F;
  if (cross_fade_ && n > cross_fade_->end) accept_cross_fade();
  for (const double seconds : {0.1, 0.2, 0.35, 0.6, 1.0}) {
    const std::int64_t half = frames_in(seconds, 2);
    if (n - half < std::max(first_, settled_) || n + half >= end()) break;
    const MeasuredFrame& a = frame(n - half);
    const MeasuredFrame& b = frame(n + half);
    if (frame(n).detail > kMostDetail * (a.detail + b.detail) / 2) continue;
    const float error = blend_error(a, frame(n), b);
    if (error > (cross_fade_ ? cross_fade_->error : kMostBlendError)) continue;
    if (std::min(a.inner_contrast, b.inner_contrast) < 3 * kBlankContrast ||
        correlation(a, b) > kMostCorrelation ||
        std::max(correlation(a, frame(n)), correlation(frame(n), b)) > 0.985F ||
        histogram_distance(a, b) < kLeastHistogramDistance || residual(a, b) < kLeastResidual) {
      continue;
    }
    cross_fade_ = {n, n + half, error};
  }
}

void CutDetector::accept_cross_fade() {
  if (const auto found = std::exchange(cross_fade_, std::nullopt)) {
    cuts_.push_back(found->middle);
    settled_ = std::max(settled_, found->end);
  }
}

}  // namespace reelfeed
