#include "storage/tuner.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace reelfeed {
namespace {

struct TuningMove {
  double depth;
  double size;
  double least_gain;
  int least_depth = 0;
};

constexpr double kClearGain = 0.03;
constexpr double kNoLoss = -0.01;

constexpr std::array<TuningMove, 7> kTuningMoves{{
    {2, 1, kClearGain},
    {0.5, 1, kNoLoss, 6},
    {1, 2, kClearGain},
    {0.75, 1, kNoLoss},
    {2, 1, kClearGain},     // Twice, as it is cheap to try and the costliest to miss.
    {0.5, 2, kNoLoss, 24},  // Fewer requests cost less CPU, and a pool fewer threads.
    {2, 0.5, kClearGain},
}};

constexpr int kMostPairs = 4;
constexpr int kLongestRest = 32;

}  // namespace

void Tuner::observe(double bandwidth, double request_bytes) {
  if (trying_) return judge_trial(bandwidth);
  mean_bytes_ = request_bytes;
  observe_best(bandwidth);
}

void Tuner::halve_depth() {
  best_.depth = std::max(best_.depth / 2, range_.least.depth);
  trying_ = false;
  pairs_ = 0;
  gains_ = bandwidth_ = 0;
  rest_ = kLongestRest;
}

void Tuner::observe_best(double bandwidth) {
  if (bandwidth_ > 0) {
    const double change = std::abs(std::log(bandwidth / bandwidth_));
    const double usual = std::max(0.1, 4 * noise_);
    if (change > usual) {  // The drive or the workload has changed.
      rest_ = 0;
      patience_ = 1;
    }
    // A normal deviate's mean size is 0.8 of its standard deviation.
    noise_weight_ = std::min(noise_weight_ + 1, 8);
    noise_ += (std::min(change, usual) / 0.8 - noise_) / noise_weight_;
  }
  bandwidth_ = bandwidth;
  if (pairs_ > 0) {
    trying_ = true;
  } else if (--rest_ < 0) {
    start_trial();
  }
}

void Tuner::judge_trial(double bandwidth) {
  trying_ = false;
  // One slow measurement, as while buffers are first allocated, must not be enough to move down.
  const double least_gain = kTuningMoves[move_].least_gain;
  const bool down = least_gain < 0;
  const double gain = std::log(bandwidth / bandwidth_);
  gains_ += down ? std::min(gain, kClearGain + 2 * noise_) : gain;
  ++pairs_;
  const double margin = gains_ / pairs_ - least_gain;
  const double doubt = (pairs_ < kMostPairs ? 2 : 1) * noise_ / std::sqrt(pairs_);
  const bool clear = margin < -doubt || (margin > doubt && (!down || pairs_ > 1));
  if (!clear && pairs_ < kMostPairs) return;
  pairs_ = 0;
  gains_ = 0;
  if (margin > doubt) {
    best_ = trial_;
    bandwidth_ = 0;
    patience_ = 1;
  } else {
    rest_ = patience_;
    next_move();
  }
}

void Tuner::start_trial() {
  rest_ = 0;
  for (std::size_t i = 0; i < kTuningMoves.size(); ++i, next_move()) {
    if (const auto other = neighbour()) {
      trial_ = *other;
      trying_ = true;
      return;
    }
  }
}

std::optional<QueueSetting> Tuner::neighbour() const {
  const TuningMove& move = kTuningMoves[move_];
  const auto size = static_cast<double>(best_.request_bytes);
  const QueueSetting other{
      std::clamp(static_cast<int>(best_.depth * move.depth), range_.least.depth, range_.most.depth),
      std::clamp(static_cast<std::int64_t>(size * move.size), range_.least.request_bytes,
                 range_.most.request_bytes)};
  const bool depth_moves = move.depth == 1 || other.depth != best_.depth;
  const bool size_moves =
      move.size == 1 || (other.request_bytes != best_.request_bytes && mean_bytes_ > size / 2);
  const bool fits =
      move.least_gain < 0 || other.depth * mean_bytes_ * move.size <= kMostInFlightBytes;
  if (!depth_moves || !size_moves || !fits || best_.depth < move.least_depth) return std::nullopt;
  return other;
}

void Tuner::next_move() {
  move_ = (move_ + 1) % kTuningMoves.size();
  if (move_ == 0) patience_ = std::min(4 * patience_, kLongestRest);
}

}  // namespace reelfeed
