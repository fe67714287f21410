#include "video/readahead.hpp"

#include <algorithm>
#include <utility>

#include "core/arithmetic.hpp"
#include "tensor/block_pool.hpp"

namespace reelfeed {
namespace {

constexpr std::chrono::seconds kReadaheadIdleLife{2};
/// The BlockPool keeps only about this many idle blocks.
constexpr std::int64_t kMostRequestsAhead = 1000;

std::int64_t longest_gop(const Index& index) {
  std::int64_t longest = 0;
  std::int64_t end = index.frames();
  for (auto start = index.starts.rbegin(); start != index.starts.rend(); ++start) {
    longest = std::max(longest, std::exchange(end, start->frame) - start->frame);
  }
  return longest;
}

}  // namespace

std::optional<Readahead::Plan> Readahead::plan(const StrideDetector& stride, const Index& index,
                                               std::size_t frame_bytes, std::size_t room_bytes,
                                               int decoders) {
  const std::span<const std::int64_t> last = stride.last();
  const auto next =
      std::ranges::upper_bound(index.starts, last.back(), {}, &RandomAccessPoint::frame);
  if (next == index.starts.end()) return std::nullopt;
  const std::int64_t first = divide_up(next->frame - last.front(), stride.shift());
  const std::int64_t left = divide_up(index.frames() - last.front(), stride.shift()) - first;
  if (left <= 0) return std::nullopt;

  // A task can start only when all requests that need its frames have their tensors.
  const std::int64_t per_task = divide_up(longest_gop(index) + kFramesPerGopTask, stride.shift());
  const std::int64_t overlap = divide_up(last.back() - last.front(), stride.shift());
  const std::size_t request_bytes = last.size() * frame_bytes;
  const std::int64_t depth =
      std::min({per_task * std::max(decoders, 2) + overlap, left,
                static_cast<std::int64_t>(room_bytes / request_bytes), kMostRequestsAhead});
  if (depth < std::min(2 * per_task + overlap, left)) return std::nullopt;
  return Plan{stride, first, static_cast<std::size_t>(depth), depth * request_bytes};
}

Readahead::Readahead(std::shared_ptr<TensorClient> client, Clip clip, Plan plan,
                     Budget::Reservation reservation)
    : pattern_{std::move(client), std::make_shared<CancelToken>()},
      clip_(std::move(clip)),
      plan_(std::move(plan)),
      reservation_(std::move(reservation)),
      thread_([this] { pattern_.client->pool().watch(*pattern_.cancel, [this] { run(); }); }) {}

Readahead::~Readahead() {
  {
    const std::lock_guard lock(mutex_);
    pattern_.cancel->stop();
    changed_.notify_all();
  }
  thread_.join();
}

std::shared_ptr<PendingBatch> Readahead::take() {
  std::unique_lock lock(mutex_);
  taken_ = Clock::now();
  if (++step_ < plan_.first) return nullptr;
  changed_.wait(lock, [&] { return ended_ || !queued_.empty(); });
  if (ended_) return nullptr;
  auto pending = std::move(queued_.front());
  queued_.pop_front();
  awaited_ = pending;
  changed_.notify_all();
  return pending;
}

bool Readahead::has_ended() {
  const std::lock_guard lock(mutex_);
  return ended_;
}

void Readahead::run() {
  pthread_setname_np(pthread_self(), "reelfeed-plan");
  const Budget::Reservation reservation = std::move(reservation_);
  std::vector<WantedFrame> held;
  try {
    make_all(held);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a normal request reports a lasting error.
  }
  for (WantedFrame& want : held) want.settle(std::make_exception_ptr(Cancelled()));
  std::deque<std::shared_ptr<PendingBatch>> unwanted;
  const std::lock_guard lock(mutex_);
  unwanted.swap(queued_);
  ended_ = true;
  changed_.notify_all();
}

void Readahead::make_all(std::vector<WantedFrame>& held) {
  const Index& index = *clip_.index;
  const TensorFormat& format = pattern_.client->format;
  std::vector<std::int64_t> frames = plan_.stride.ahead(plan_.first, index.frames());
  std::int64_t submitted = frames[0];  // All frames before this one have been submitted.
  for (std::int64_t step = plan_.first; !frames.empty();) {
    if (!wait_for_fewer_than(plan_.depth)) return;
    Tensor tensor = allocate_tensor(format.clip_shape(std::ssize(frames), clip_.recipe.size),
                                    format.dtype(), pattern_.client->ordinal(), *pattern_.cancel);
    auto pending = std::make_shared<PendingBatch>(
        std::move(tensor), std::vector<Clip>{{clip_.index, frames, clip_.recipe}});
    std::ranges::move(wants_of(pending, 0), std::back_inserter(held));

    frames = plan_.stride.ahead(++step, index.frames());
    // No later request needs frames of the GOPs before this frame.
    const std::int64_t whole = frames.empty() ? index.frames() : start_frame(index, frames[0]);
    if (frames.empty() || whole - submitted >= kFramesPerGopTask) {
      const auto ready = std::partition(
          held.begin(), held.end(), [&](const WantedFrame& want) { return want.frame >= whole; });
      auto tasks = make_gop_tasks(pattern_, {ready, held.end()}, 1);
      held.erase(ready, held.end());
      submit(std::move(tasks));
      submitted = whole;
    }
    const std::lock_guard lock(mutex_);
    queued_.push_back(std::move(pending));
    changed_.notify_all();
  }
  wait_for_fewer_than(1);
}

bool Readahead::wait_for_fewer_than(std::size_t count) {
  std::unique_lock lock(mutex_);
  while (!pattern_.cancel->stopped()) {
    if (queued_.size() < count) return true;
    if (!awaited_.expired()) taken_ = Clock::now();
    if (Clock::now() > taken_ + kReadaheadIdleLife) break;
    changed_.wait_for(lock, std::chrono::milliseconds(20));  // Nothing signals a process exit.
  }
  return false;
}

}  // namespace reelfeed
