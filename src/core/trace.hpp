#pragma once
#include <array>
#include <chrono>

namespace reelfeed {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

enum class Stage : int { index, read, decode, transform, encode, write };
inline constexpr std::array kStageNames{"index", "read", "decode", "transform", "encode", "write"};

/// Seconds spent in each Stage.
using StageTimes = std::array<double, kStageNames.size()>;

void add(StageTimes& total, const StageTimes& more);

/// Charges this thread's time to a stage until the scope ends, less that of the scopes inside it.
/// It is also an NVTX range, for Nsight Systems.
class StageScope {
 public:
  explicit StageScope(Stage stage);
  StageScope(const StageScope&) = delete;
  StageScope& operator=(const StageScope&) = delete;
  ~StageScope();

 private:
  int outer_;
};

/// Returns what this thread has charged since the last call.
StageTimes take_stage_times();

}  // namespace reelfeed
