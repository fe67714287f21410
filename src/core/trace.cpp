#include "core/trace.hpp"

#include <utility>

#if REELFEED_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace reelfeed {
namespace {

constexpr int kNoStage = -1;

struct ThreadClock {
  StageTimes times{};
  int stage = kNoStage;
  Clock::time_point since;

  /// Returns the stage that was left.
  int enter(int next) {
    const auto now = Clock::now();
    if (stage != kNoStage) times[stage] += std::chrono::duration<double>(now - since).count();
    since = now;
    return std::exchange(stage, next);
  }
};

thread_local ThreadClock thread_clock;

}  // namespace

void add(StageTimes& total, const StageTimes& more) {
  for (std::size_t i = 0; i < total.size(); ++i) total[i] += more[i];
}

StageScope::StageScope(Stage stage) : outer_(thread_clock.enter(static_cast<int>(stage))) {
#if REELFEED_CUDA
  nvtxRangePushA(kStageNames[static_cast<int>(stage)]);
#endif
}

StageScope::~StageScope() {
#if REELFEED_CUDA
  nvtxRangePop();
#endif
  thread_clock.enter(outer_);
}

void WarmRange::arrive(int threads) {
  const std::lock_guard lock(mutex_);
  if (range_) return;
  arrived_.insert(std::this_thread::get_id());
  if (std::ssize(arrived_) < threads) return;
#if REELFEED_CUDA
  range_ = nvtxRangeStartA("warm");
#else
  range_ = 0;
#endif
}

WarmRange::~WarmRange() {
#if REELFEED_CUDA
  if (range_) nvtxRangeEnd(*range_);
#endif
}

StageTimes take_stage_times() { return std::exchange(thread_clock.times, {}); }

}  // namespace reelfeed
