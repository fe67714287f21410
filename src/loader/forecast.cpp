#include "loader/forecast.hpp"

#include <algorithm>
#include <utility>

#include "core/arithmetic.hpp"
#include "tensor/block_pool.hpp"

namespace reelfeed {
namespace {

constexpr std::chrono::seconds kForecastPatience{2};
/// The pool keeps no more blocks than about this.
constexpr std::int64_t kMostOrdersAhead = 1000;

std::int64_t longest_group(const Index& index) {
  std::int64_t longest = 0;
  std::int64_t end = index.frames();
  for (auto start = index.starts.rbegin(); start != index.starts.rend(); ++start) {
    longest = std::max(longest, std::exchange(end, start->frame) - start->frame);
  }
  return longest;
}

}  // namespace

std::optional<Forecast::Plan> Forecast::plan(const Habit& habit, const Index& index,
                                             std::size_t frame_bytes, std::size_t room_bytes,
                                             int decoders) {
  const std::span<const std::int64_t> last = habit.last();
  const auto next = std::ranges::upper_bound(index.starts, last.back(), {}, &Start::frame);
  if (next == index.starts.end()) return std::nullopt;
  const std::int64_t first = divide_up(next->frame - last.front(), habit.shift());
  const std::int64_t left = divide_up(index.frames() - last.front(), habit.shift()) - first;
  if (left <= 0) return std::nullopt;

  // An errand can start only when all orders with frames of it have their memory.
  const std::int64_t per_errand = divide_up(longest_group(index) + kFramesPerErrand, habit.shift());
  const std::int64_t overlap = divide_up(last.back() - last.front(), habit.shift());
  const std::size_t order_bytes = last.size() * frame_bytes;
  const std::int64_t depth =
      std::min({per_errand * std::max(decoders, 2) + overlap, left,
                static_cast<std::int64_t>(room_bytes / order_bytes), kMostOrdersAhead});
  if (depth < std::min(2 * per_errand + overlap, left)) return std::nullopt;
  return Plan{habit, first, static_cast<std::size_t>(depth), depth * order_bytes};
}

Forecast::Forecast(Team& team, std::shared_ptr<Customer> customer, Clip clip, Plan plan,
                   Budget::Reservation place)
    : team_(team),
      pattern_{std::move(customer), std::make_shared<Pulse>()},
      clip_(std::move(clip)),
      plan_(std::move(plan)),
      place_(std::move(place)),
      thread_([this] { team_.watch(*pattern_.pulse, [this] { run(); }); }) {}

Forecast::~Forecast() {
  {
    const std::lock_guard lock(mutex_);
    pattern_.pulse->stop();
    changed_.notify_all();
  }
  thread_.join();
}

std::shared_ptr<Order> Forecast::take() {
  std::unique_lock lock(mutex_);
  taken_ = Clock::now();
  if (++step_ < plan_.first) return nullptr;
  changed_.wait(lock, [&] { return ended_ || !orders_.empty(); });
  if (ended_) return nullptr;
  auto order = std::move(orders_.front());
  orders_.pop_front();
  awaited_ = order;
  changed_.notify_all();
  return order;
}

bool Forecast::has_ended() {
  const std::lock_guard lock(mutex_);
  return ended_;
}

void Forecast::run() {
  pthread_setname_np(pthread_self(), "reelfeed-plan");
  const Budget::Reservation place = std::move(place_);
  std::vector<WantedFrame> held;
  try {
    make_all(held);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a plain request meets the fault, if it lasts.
  }
  for (WantedFrame& want : held) want.settle(std::make_exception_ptr(Cancelled()));
  std::deque<std::shared_ptr<Order>> unwanted;
  const std::lock_guard lock(mutex_);
  unwanted.swap(orders_);
  for (const auto& order : unwanted) BlockPool::never_shown(order->tensor().memory);
  ended_ = true;
  changed_.notify_all();
}

void Forecast::make_all(std::vector<WantedFrame>& held) {
  const Index& index = *clip_.index;
  const TensorFormat& format = pattern_.customer->format;
  std::vector<std::int64_t> frames = plan_.habit.ahead(plan_.first, index.frames());
  std::int64_t submitted = frames[0];  // All frames before this one have been.
  for (std::int64_t step = plan_.first; !frames.empty();) {
    if (!wait_for_fewer_than(plan_.depth)) return;
    Tensor tensor = Tensor::empty(format.clip_shape(std::ssize(frames), clip_.recipe.size),
                                  format.dtype(), team_.device());
    auto order = std::make_shared<Order>(std::move(tensor),
                                         std::vector<Clip>{{clip_.index, frames, clip_.recipe}});
    std::ranges::move(wants_of(order, 0), std::back_inserter(held));

    frames = plan_.habit.ahead(++step, index.frames());
    // No later request has frames of the groups before this.
    const std::int64_t whole = frames.empty() ? index.frames() : start_frame(index, frames[0]);
    if (frames.empty() || whole - submitted >= kFramesPerErrand) {
      const auto ready = std::partition(
          held.begin(), held.end(), [&](const WantedFrame& want) { return want.frame >= whole; });
      auto errands = make_errands(pattern_, {ready, held.end()}, 1);
      held.erase(ready, held.end());
      team_.submit(std::move(errands));
      submitted = whole;
    }
    const std::lock_guard lock(mutex_);
    orders_.push_back(std::move(order));
    changed_.notify_all();
  }
  wait_for_fewer_than(1);
}

bool Forecast::wait_for_fewer_than(std::size_t count) {
  std::unique_lock lock(mutex_);
  while (!pattern_.pulse->stopped()) {
    if (orders_.size() < count) return true;
    if (!awaited_.expired()) taken_ = Clock::now();
    if (Clock::now() > taken_ + kForecastPatience) break;
    changed_.wait_for(lock, std::chrono::milliseconds(20));  // An exit gives no signal.
  }
  return false;
}

}  // namespace reelfeed
