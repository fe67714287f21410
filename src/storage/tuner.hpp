#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>

namespace reelfeed {

struct QueueSetting {
  int depth = 1;  ///< Requests in flight.
  std::int64_t request_bytes = 0;

  bool operator==(const QueueSetting&) const = default;
};

/// Equal values in `least` and `most` pin that part of the setting.
struct TuningRange {
  QueueSetting start;
  QueueSetting least;
  QueueSetting most;
};

/// Finds the least depth and request size that still give one drive's full bandwidth.
///
/// It measures its setting and a neighbouring one in turns. It moves up for a clear gain, and down
/// where there is clearly no loss. The noisier the drive, the clearer either has to be.
class Tuner {
 public:
  static constexpr std::int64_t kMostInFlightBytes = 256 << 20;

  explicit Tuner(const TuningRange& range) : range_(range), best_(range.start) {}

  /// What to read with now, which may be a trial.
  QueueSetting setting() const { return trying_ ? trial_ : best_; }
  QueueSetting best() const { return best_; }

  /// Takes the bandwidth that `setting()` gave while work was waiting, and the mean size of the
  /// requests, which is less than the setting's if the reads are small.
  void observe(double bandwidth, double request_bytes);
  /// For when the drive is overloaded and refuses requests.
  void halve_depth();

 private:
  void observe_best(double bandwidth);
  void judge_trial(double bandwidth);
  void start_trial();
  std::optional<QueueSetting> neighbour() const;
  void next_move();

  TuningRange range_;
  QueueSetting best_;
  QueueSetting trial_;
  bool trying_ = false;
  std::size_t move_ = 0;
  int pairs_ = 0;     ///< Of measurements of this trial.
  double gains_ = 0;  ///< Their sum, as logarithms.

  double bandwidth_ = 0;   ///< At `best_`, when last measured.
  double mean_bytes_ = 0;  ///< Likewise.
  double noise_ = 0.05;    ///< The standard deviation of the gain between two equal settings.
  int noise_weight_ = 1;   ///< How many measurements it stands for.
  int rest_ = 1;           ///< Measurements until the next trial.
  int patience_ = 1;       ///< The next value of `rest_`. It grows while nothing changes.
};

}  // namespace reelfeed
