#pragma once
#include <array>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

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

/// The NVTX range "warm", for `missync --range`. It opens once a number of threads have done some
/// work, and so have set up what they need, and it closes when the object is destroyed.
class WarmRange {
 public:
  WarmRange() = default;
  WarmRange(const WarmRange&) = delete;
  WarmRange& operator=(const WarmRange&) = delete;
  ~WarmRange();

  /// Says that this thread, which is one of `threads`, has done some work.
  void arrive(int threads);

 private:
  std::mutex mutex_;
  std::set<std::thread::id> arrived_;
  std::optional<std::uint64_t> range_;
};

/// Returns what this thread has charged since the last call.
StageTimes take_stage_times();

}  // namespace reelfeed
