#include "loader/prefetcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/arithmetic.hpp"

namespace reelfeed {
namespace {

constexpr std::size_t kMostBatchesAhead = 8192;

std::string amount(auto count) {
  const auto bytes = static_cast<double>(count);
  if (bytes < 1e6) return fmt::format("{:.0f} bytes", bytes);
  return bytes < 1e9 ? fmt::format("{:.1f} MB", bytes / 1e6)
                     : fmt::format("{:.2f} GB", bytes / 1e9);
}

std::string device_name(int device) {
  return device == Tensor::kHost ? "the host" : fmt::format("cuda:{}", device);
}

}  // namespace

std::size_t Supply::batch_bytes(const Clip& like) const {
  const std::int64_t clips =
      dealing.last_batch == LastBatch::partial
          ? std::min(dealing.cut.batch_size, divide_up(dealing.clips, dealing.cut.shards))
          : dealing.cut.batch_size;
  const Size size = like.recipe.size;
  const double bytes = static_cast<double>(clips) * static_cast<double>(like.frames.size()) *
                       static_cast<double>(3 * size.area() * size_of(customer->format.dtype()));
  const bool limited = options.memory_bytes > 0 && options.memory_bytes < pool.capacity();
  const std::size_t room = limited ? options.memory_bytes : pool.capacity();
  if (bytes > static_cast<double>(room)) {
    throw UsageError(fmt::format(
        "a batch of {} clips of {} frames of {}x{} takes {}, but {} {}; lower batch_size, "
        "or resize",
        clips, like.frames.size(), size.width, size.height, amount(bytes),
        limited ? "memory is limited to" : device_name(team.device()) + " has", amount(room)));
  }
  claim.set(static_cast<std::size_t>(bytes));
  return static_cast<std::size_t>(bytes);
}

Prefetcher::Prefetcher(Supply supply, Position start)
    : supply_(std::move(supply)),
      pattern_{supply_.customer, std::make_shared<Pulse>()},
      prepared_(start.batch),
      thread_([this, start = std::move(start)] { run(start); }) {}

Prefetcher::~Prefetcher() {
  {
    const std::lock_guard lock(mutex_);
    pattern_.pulse->stop();
    changed_.notify_all();
  }
  thread_.join();
  supply_.team.cancel(*pattern_.pulse);
}

Planned& Prefetcher::front(const Poll& poll) {
  std::unique_lock lock(mutex_);
  if (queue_.empty()) {
    awaited_ = true;
    changed_.notify_all();
    wait_polling(changed_, lock, poll, [&] { return !queue_.empty(); });
  }
  return queue_.front();
}

void Prefetcher::pop() {
  Planned done;  // Its memory goes back after the lock is released.
  const std::lock_guard lock(mutex_);
  done = std::move(queue_.front());
  queue_.pop_front();
  queued_cost_ -= done.cost;
  changed_.notify_all();
}

std::size_t Prefetcher::size() {
  const std::lock_guard lock(mutex_);
  return queue_.size();
}

double Prefetcher::held_up_seconds() {
  const std::lock_guard lock(mutex_);
  return held_up_seconds_ + (held_up_since_ ? seconds_since(*held_up_since_) : 0);
}

void Prefetcher::refill(const std::shared_ptr<Order>& order, std::size_t slot) {
  supply_.team.submit(make_errands(pattern_, wants_of(order, slot), supply_.team.width()), true);
}

void Prefetcher::run(Position position) {
  pthread_setname_np(pthread_self(), "reelfeed-plan");
  for (Epoch epoch(supply_.dealing, position); !pattern_.pulse->stopped(); ++position.batch) {
    while (position.batch >= epoch.batches()) {
      position = {position.epoch + 1};
      epoch = Epoch(supply_.dealing, position);
      prepared_ = 0;
    }
    Planned planned;
    try {
      std::vector<Errand> errands;
      planned = plan(epoch, position, errands);
      hold_back(epoch, position, planned, errands);
      // The longest first, so that the batch's errands end together.
      std::ranges::stable_sort(errands, std::greater(), &Errand::cost);
      supply_.team.submit(std::move(errands));
    } catch (...) {
      planned = {.failure = std::current_exception()};
    }
    const bool failed = planned.failure != nullptr;
    if (failed) release_held();
    std::unique_lock lock(mutex_);
    queued_cost_ += planned.cost;
    queue_.push_back(std::move(planned));
    if (!failed) supply_.claim.reached(queue_.size());
    awaited_ = false;
    changed_.notify_all();
    // A failure takes no memory, so nothing else would keep this from running on.
    if (failed) changed_.wait(lock, [&] { return awaited_ || pattern_.pulse->stopped(); });
  }
}

Planned Prefetcher::plan(const Epoch& epoch, const Position& position,
                         std::vector<Errand>& errands) {
  Dataset& dataset = supply_.dataset;
  const std::int64_t reach =
      divide_up<std::int64_t>(2 * supply_.team.cores(), supply_.dealing.cut.batch_size);
  const auto prepare = [&](std::int64_t end) {
    for (; prepared_ < std::min(end, epoch.batches()); ++prepared_) {
      for (const std::int64_t clip : epoch.hand(prepared_).clips) dataset.prepare(clip);
    }
  };
  prepare(position.batch + reach);

  const Hand hand = epoch.hand(position.batch);
  Planned planned{position.epoch, {}, hand.padding};
  std::vector<Clip> clips;
  for (const std::int64_t number : hand.clips) {
    check_();
    Pick& pick = planned.picks.emplace_back(Pick{number});
    clips.push_back(dataset.choose(pick, position.epoch, nullptr, check_));
  }
  // A stand-in has to fit the others, and not they it.
  const std::size_t own =
      std::ranges::find(planned.picks, 0, &Pick::attempt) - planned.picks.begin();
  const Clip& like = clips[own % clips.size()];
  for (std::size_t slot = 0; slot < clips.size(); ++slot) {
    if (!clips[slot].fits(like))
      clips[slot] = dataset.choose(planned.picks[slot], position.epoch, &like, check_);
  }
  const TensorFormat& format = supply_.customer->format;
  Tensor tensor{allocate(supply_.batch_bytes(clips[0])),
                format.clip_shape(std::ssize(clips[0].frames), clips[0].recipe.size),
                format.dtype(), supply_.team.device()};
  tensor.shape.insert(tensor.shape.begin(), std::ssize(clips));
  planned.order = std::make_shared<Order>(std::move(tensor), std::move(clips));

  std::vector<WantedFrame> wants;
  for (Errand& errand : std::exchange(held_, {})) {
    planned.cost -= errand.cost();
    std::ranges::move(errand.wants, std::back_inserter(wants));
  }
  for (std::size_t slot = 0; slot < planned.order->size(); ++slot) {
    std::ranges::move(wants_of(planned.order, slot), std::back_inserter(wants));
  }
  const std::int64_t kept = std::ssize(wants);
  errands = make_errands(pattern_, std::move(wants), 1);
  std::int64_t decoded = 0;
  for (const Errand& errand : errands) decoded += errand.frames();
  for (Errand& errand : errands) {
    errand.scattered = decoded >= 2 * kept;
    planned.cost += errand.cost();
    dearest_ = std::max(dearest_, errand.cost());
  }
  width_ = supply_.team.width(&errands.front());
  return planned;
}

/// In order, a group of pictures often spans batches, and would be decoded once for each.
void Prefetcher::hold_back(const Epoch& epoch, const Position& position, const Planned& planned,
                           std::vector<Errand>& errands) {
  const std::size_t batches = std::exchange(held_batches_, 0);
  if (position.batch + 1 == epoch.batches()) return;
  Pick pick{epoch.hand(position.batch + 1).clips[0]};
  if (supply_.dataset.file_of(pick.number) != planned.picks.back().file) return;
  Clip next;
  try {
    next = supply_.dataset.choose(pick, position.epoch, nullptr, check_);
  } catch (const Error&) {
    return;  // It will be reported with its own batch.
  }
  const std::int64_t from = start_frame(*next.index, std::ranges::min(next.frames));
  const std::int64_t to = std::ranges::max(next.frames);
  const auto shared =
      std::stable_partition(errands.begin(), errands.end(), [&](const Errand& errand) {
        return errand.index != next.index || errand.wants.back().frame < from ||
               errand.start() > to;
      });
  std::move(shared, errands.end(), std::back_inserter(held_));
  errands.erase(shared, errands.end());
  const auto is_older = [&](const Errand& errand) {
    return std::ranges::any_of(
        errand.wants, [&](const WantedFrame& want) { return want.order != planned.order; });
  };
  if (!held_.empty()) held_batches_ = std::ranges::any_of(held_, is_older) ? batches + 1 : 1;
}

void Prefetcher::release_held() {
  held_batches_ = 0;
  supply_.team.submit(std::exchange(held_, {}));
}

/// Beyond `prefetch`, there is room for as much work as keeps every decoder busy while the dearest
/// errand holds up the oldest batch.
bool Prefetcher::has_room(std::size_t bytes) {
  if (awaited_) return true;
  const LoaderOptions& options = supply_.options;
  const std::size_t ahead = queue_.size() + 1;
  if (!supply_.claim.has_room(ahead) || ahead > kMostBatchesAhead) return false;
  if (options.memory_bytes > 0 && ahead * bytes > options.memory_bytes) return false;
  if (ahead <= static_cast<std::size_t>(options.prefetch)) return true;
  const std::size_t share = supply_.pool.capacity() / (options.frames.decoder == "hybrid" ? 3 : 8);
  return (options.memory_bytes > 0 || ahead * bytes <= share) &&
         (queued_cost_ < width_ * dearest_ || held_batches_ >= queue_.size());
}

std::shared_ptr<void> Prefetcher::take_memory(std::size_t bytes) {
  const auto start = Clock::now();
  std::unique_lock lock(mutex_);
  held_up_since_ = start;
  lock.unlock();
  auto memory = supply_.pool.take(bytes, *pattern_.pulse);
  lock.lock();
  held_up_since_.reset();
  held_up_seconds_ += seconds_since(start);
  return memory;
}

std::shared_ptr<void> Prefetcher::allocate(std::size_t bytes) {
  const Pulse& pulse = *pattern_.pulse;
  for (bool refused = false;; refused = true) {
    std::unique_lock lock(mutex_);
    // Memory that comes back gives no signal.
    while (refused ? !awaited_ : !has_room(bytes)) {
      if (held_batches_ > 0 && 2 * held_batches_ >= queue_.size()) {
        lock.unlock();
        release_held();
        lock.lock();
        continue;
      }
      pulse.check();
      changed_.wait_for(lock, std::chrono::milliseconds(10));
    }
    lock.unlock();
    if (refused) supply_.claim.press_others();
    if (auto memory = take_memory(bytes)) return memory;
    if (!refused) continue;
    const int device = supply_.team.device();
    if (device == Tensor::kHost) throw std::bad_alloc();
    throw DeviceError(
        fmt::format("a batch takes {}, but {} has only {} free; hold fewer batches, lower "
                    "batch_size, or resize",
                    amount(bytes), device_name(device), amount(free_bytes_on_gpu(device))));
  }
}

}  // namespace reelfeed
