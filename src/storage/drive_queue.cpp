#include "storage/drive_queue.hpp"

#include "core/host.hpp"

namespace reelfeed {
namespace {

/// How much of one caller's jobs is served at a time. It is enough that a hard disk seldom seeks.
constexpr std::int64_t kTurnBytes = 32 << 20;
constexpr double kWindowSeconds = 0.02;

/// Besides the requests in flight, as many again may still be being copied to their destination.
int most_held(int depth) { return 2 * depth + 2; }

}  // namespace

TuningRange tuning_range(const Drive& drive, QueueSetting pinned, int most_depth) {
  TuningRange range{
      {16 * drive.members, 1 << 20}, {2, 128 << 10}, {most_depth, kMostRequestBytes / 2}};
  if (drive.kind == Drive::Kind::network) range.start.depth = 32;
  if (drive.kind == Drive::Kind::memory) {
    // A request is a copy that occupies one core. Whoever takes the bytes needs one too.
    const int cores = usable_cores();
    range.most.depth = std::min(most_depth, cores > 4 ? cores - 1 : cores);
    // Fewer threads would take as much CPU time in all, so trials of them could only lose.
    range.least.depth = range.start.depth = std::min(range.most.depth, 32);
    range.start.request_bytes = 2 << 20;
    range.most.request_bytes = 4 << 20;  // Larger ones only crowd the CPU's cache.
  }
  for (QueueSetting* setting : {&range.start, &range.least, &range.most}) {
    setting->depth = pinned.depth > 0 ? std::min(pinned.depth, most_depth)
                                      : std::min(setting->depth, range.most.depth);
    if (pinned.request_bytes > 0) setting->request_bytes = pinned.request_bytes;
  }
  return range;
}

void DriveQueue::add(std::shared_ptr<ReadJob> job, std::thread::id caller) {
  auto turn = std::ranges::find(turns_, caller, &Turn::caller);
  if (turn == turns_.end()) turn = turns_.insert(turn, {caller, {}});
  turn->jobs.push_back(std::move(job));
}

bool DriveQueue::ready() const {
  const int depth = tuner_.setting().depth;
  return !turns_.empty() && in_flight_ < depth && held_ < most_held(depth) &&
         held_bytes_ < 2 * Tuner::kMostInFlightBytes;
}

ReadRequest DriveQueue::take(double now) {
  advance(now);
  auto& jobs = turns_.front().jobs;
  const auto [depth, bytes] = tuner_.best();
  const std::int64_t most_held_bytes =
      std::min({2 * most_held(depth) * bytes, most_held(most_.depth) * most_.request_bytes,
                2 * Tuner::kMostInFlightBytes});
  ReadRequest request{jobs.front(), 0, 0, now, most_held_bytes};
  ReadJob& job = *request.job;
  request.offset = job.offset + job.cut;
  request.size = std::min(job.size - job.cut,
                          tuner_.setting().request_bytes - request.offset % kRequestUnitBytes);
  // After an error, one more request stands for all the rest.
  job.cut = job.error ? job.size : job.cut + request.size;
  ++job.unfinished;
  ++in_flight_;
  ++held_;
  held_bytes_ += request.size;

  if (job.cut == job.size) jobs.pop_front();
  turn_bytes_ += std::max<std::int64_t>(request.size, 128 << 10);
  if (jobs.empty()) {
    turns_.pop_front();
    turn_bytes_ = 0;
  } else if (turn_bytes_ >= kTurnBytes) {
    turns_.splice(turns_.end(), turns_, turns_.begin());
    turn_bytes_ = 0;
  }
  // With nothing waiting, the callers set the pace, and the tuner would learn nothing of the drive.
  if (turns_.empty()) window_.to_skip = std::max(window_.to_skip, tuner_.setting().depth);
  return request;
}

void DriveQueue::answered(const ReadRequest& request, double now) {
  advance(now);
  --in_flight_;
  totals_.latencies.add(now - request.started);
  if (turns_.empty()) return;
  if (window_.to_skip > 0) {
    --window_.to_skip;
  } else {
    measure(request, now - request.started);
  }
}

bool DriveQueue::finished(const ReadRequest& request, const std::exception_ptr& error, double now) {
  advance(now);
  --held_;
  held_bytes_ -= request.size;
  ReadJob& job = *request.job;
  if (!error) totals_.bytes += request.size;
  if (!job.error) job.error = error;
  return --job.unfinished == 0 && job.cut == job.size;
}

void DriveQueue::halve_depth() {
  tuner_.halve_depth();
  window_ = {.to_skip = in_flight_};
}

void DriveQueue::advance(double now) {
  const double passed = now - now_;
  now_ = now;
  if (held_ == 0) return;
  totals_.busy_seconds += passed;
  if (window_.to_skip > 0) return;
  window_.seconds += passed;
  window_.request_seconds += passed * in_flight_;
}

void DriveQueue::measure(const ReadRequest& request, double latency) {
  const QueueSetting before = tuner_.setting();
  window_.bytes += static_cast<double>(request.size);
  window_.latency_seconds += latency;
  if (++window_.answers < std::max(3 * before.depth, 16) || window_.seconds < kWindowSeconds ||
      window_.latency_seconds <= 0) {
    return;
  }
  // By Little's law. Bytes over time would depend on where the window cuts a burst of answers.
  const double mean_in_flight = window_.request_seconds / window_.seconds;
  tuner_.observe(mean_in_flight * window_.bytes / window_.latency_seconds,
                 window_.bytes / window_.answers);
  const QueueSetting after = tuner_.setting();
  window_ = {.to_skip = after == before ? 0 : before.depth + after.depth};
}

}  // namespace reelfeed
