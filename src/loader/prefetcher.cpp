#include "loader/prefetcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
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

std::size_t PrefetchSetup::batch_bytes(const BatchLayout& layout, const Clip& first) const {
  const std::int64_t full =
      sampler.last_batch == LastBatch::partial
          ? std::min(sampler.layout.batch_size, divide_up(sampler.clips, sampler.layout.shards))
          : sampler.layout.batch_size;
  const auto present = static_cast<std::int64_t>(layout.samples());
  const std::int64_t samples = options.collate == Collate::stack ? full : present;
  const double bytes = std::ceil(static_cast<double>(layout.bytes()) /
                                 static_cast<double>(present) * static_cast<double>(samples));
  const Size size = first.recipe.size;
  const bool limited = options.memory_bytes > 0 && options.memory_bytes < pool.capacity();
  const std::size_t room = limited ? options.memory_bytes : pool.capacity();
  if (bytes > static_cast<double>(room)) {
    throw UsageError(fmt::format(
        "a batch of {} clips {} {} frames of {}x{} takes {}, but {} {}; lower batch_size, "
        "or resize",
        samples * dataset.shape().clips(), layout.is_uniform() ? "of" : "such as one of",
        first.frames.size(), size.width, size.height, amount(bytes),
        limited ? "memory is limited to" : device_name(client->ordinal()) + " has", amount(room)));
  }
  demand.set(static_cast<std::size_t>(bytes));
  return std::max(static_cast<std::size_t>(bytes), layout.bytes());
}

Prefetcher::Prefetcher(PrefetchSetup setup, Position start)
    : setup_(std::move(setup)),
      pattern_{setup_.client, std::make_shared<CancelToken>()},
      prepared_(start.batch),
      thread_([this, start = std::move(start)] { run(start); }) {}

Prefetcher::~Prefetcher() {
  {
    const std::lock_guard lock(mutex_);
    pattern_.cancel->stop();
    changed_.notify_all();
  }
  thread_.join();
  setup_.client->pool().cancel(*pattern_.cancel);
}

PlannedBatch& Prefetcher::front(const Poll& poll) {
  std::unique_lock lock(mutex_);
  if (queue_.empty()) {
    awaited_ = true;
    changed_.notify_all();
  }
  if (setup_.options.sample_function) serve_steps(lock, poll);
  wait_polling(changed_, lock, poll, [&] { return !queue_.empty(); });
  return queue_.front();
}

/// Planning stops while the caller is away, so the caller stays until enough is planned: all that
/// there is room for or, if its own batch is ready, `prefetch` batches.
void Prefetcher::serve_steps(std::unique_lock<std::mutex>& lock, const Poll& poll) {
  const auto is_enough = [&] {
    if (queue_.empty()) return false;
    if (resting_ || held_up_since_ || queue_.back().failure) return true;
    const PlannedBatch& next = queue_.front();
    return std::ssize(queue_) >= setup_.options.prefetch &&
           (next.failure || next.pending->is_settled());
  };
  for (bool served = false;; served = true) {
    wait_polling(changed_, lock, poll, [&] { return step_ || is_enough(); });
    if (!step_ || (served && is_enough())) return;
    lock.unlock();
    std::exception_ptr failure;
    try {
      (*step_)();  // Any other exception is the caller's own, and leaves the step to be run again.
    } catch (const Error&) {
      failure = std::current_exception();
    }
    lock.lock();
    step_failure_ = std::move(failure);
    step_ = nullptr;
    changed_.notify_all();
  }
}

void Prefetcher::run_on_caller(const std::function<void()>& step) {
  std::unique_lock lock(mutex_);
  step_ = &step;
  changed_.notify_all();
  changed_.wait(lock, [&] { return !step_ || pattern_.cancel->stopped(); });
  pattern_.cancel->check();
  if (step_failure_) std::rethrow_exception(std::exchange(step_failure_, nullptr));
}

void Prefetcher::pop() {
  PlannedBatch done;  // Its memory goes back after the lock is released.
  const std::lock_guard lock(mutex_);
  done = std::move(queue_.front());
  queue_.pop_front();
  queued_cost_ -= done.cost;
  resting_ = false;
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

void Prefetcher::refill(PlannedBatch& planned, std::vector<WantedFrame> wants) {
  planned.audio = BatchAudio(planned.pending->clips(), setup_.dataset.shape(), setup_.options);
  submit(make_gop_tasks(pattern_, std::move(wants), setup_.client->width()), Priority::urgent);
  read_sound(planned, Priority::urgent);
}

void Prefetcher::read_sound(PlannedBatch& planned, Priority priority) {
  auto tasks = planned.audio.start(planned.pending, setup_.audio_indexes, pattern_.cancel);
  if (!tasks.empty()) setup_.client->submit(std::move(tasks), priority);
}

void Prefetcher::run(Position position) {
  pthread_setname_np(pthread_self(), "reelfeed-plan");
  for (Epoch epoch(setup_.sampler, position); !pattern_.cancel->stopped();
       position.batch += position.step) {
    while (position.batch >= epoch.batches()) {
      position = {position.epoch + 1};
      epoch = Epoch(setup_.sampler, position);
      prepared_ = 0;
    }
    PlannedBatch planned;
    try {
      std::vector<GopTask> tasks;
      if (setup_.dataset.catalog().has_urls) look_ahead(epoch, position);
      planned = plan(epoch, position, tasks);
      hold_back(epoch, position, planned, tasks);
      // The longest tasks start first, so that the batch's tasks end together.
      std::ranges::stable_sort(tasks, std::greater(), &GopTask::cost);
      submit(std::move(tasks));
      read_sound(planned, Priority::normal);
    } catch (...) {
      planned = {.failure = std::current_exception()};
    }
    const bool failed = planned.failure != nullptr;
    if (failed) release_held();
    std::unique_lock lock(mutex_);
    queued_cost_ += planned.cost;
    queue_.push_back(std::move(planned));
    if (!failed) setup_.demand.reached(queue_.size());
    awaited_ = false;
    changed_.notify_all();
    // A failed batch takes no memory, so without this wait the thread would plan without limit.
    if (failed) changed_.wait(lock, [&] { return awaited_ || pattern_.cancel->stopped(); });
  }
}

void Prefetcher::look_ahead(const Epoch& epoch, const Position& position) {
  if (!lookahead_) lookahead_.emplace(setup_.dataset, setup_.sampler, setup_.client->width());
  lookahead_->reach(position);
  const std::vector<std::int64_t> draws = epoch.indices(position.batch).clips;
  for (const std::int64_t draw : draws) setup_.dataset.prepare(draw, position.epoch);
  setup_.client->network_wait.during([&] {
    for (const std::int64_t draw : draws)
      setup_.dataset.await_indexes(draw, position.epoch, check_);
  });
}

PlannedBatch Prefetcher::plan(const Epoch& epoch, const Position& position,
                              std::vector<GopTask>& tasks) {
  Dataset& dataset = setup_.dataset;
  const std::int64_t reach =
      divide_up<std::int64_t>(2 * setup_.client->cores(), setup_.sampler.layout.batch_size);
  const auto prepare = [&](std::int64_t end) {
    for (; prepared_ < std::min(end, epoch.batches()); prepared_ += position.step) {
      for (const std::int64_t draw : epoch.indices(prepared_).clips)
        dataset.prepare(draw, position.epoch);
    }
  };
  prepare(position.batch + reach * position.step);

  const BatchIndices indices = epoch.indices(position.batch);
  PlannedBatch planned{position.epoch, {}, indices.padding};
  const LoaderOptions& options = setup_.options;
  std::vector<Clip> clips;
  const auto choose = [&] {
    clips = choose_samples(planned, indices.clips, dataset, options.collate, check_);
  };
  if (options.sample_function) {
    for (const std::int64_t draw : indices.clips)
      dataset.await_indexes(draw, position.epoch, check_);
    run_on_caller(choose);
  } else {
    choose();
  }
  planned.layout = BatchLayout(clips, dataset.shape(), options.collate, setup_.client->format);
  planned.audio = BatchAudio(clips, dataset.shape(), options);
  audio_bytes_ = planned.audio.bytes();
  Tensor memory{allocate(setup_.batch_bytes(planned.layout, clips[0])),
                {static_cast<std::int64_t>(planned.layout.bytes())},
                DType::uint8,
                setup_.client->ordinal()};
  planned.pending = planned.layout.make_pending(std::move(memory), std::move(clips));

  std::vector<WantedFrame> wants;
  for (GopTask& task : std::exchange(held_, {})) {
    planned.cost -= task.cost();
    std::ranges::move(task.wants, std::back_inserter(wants));
  }
  for (std::size_t slot = 0; slot < planned.pending->size(); ++slot) {
    std::ranges::move(wants_of(planned.pending, slot), std::back_inserter(wants));
  }
  const std::int64_t kept = std::ssize(wants);
  tasks = make_gop_tasks(pattern_, std::move(wants), 1);
  std::int64_t decoded = 0;
  for (const GopTask& task : tasks) decoded += task.frames();
  for (GopTask& task : tasks) {
    task.sparse = decoded >= 2 * kept;
    planned.cost += task.cost();
    highest_cost_ = std::max(highest_cost_, task.cost());
  }
  width_ = setup_.client->width(tasks.front().index->stream.get(), tasks.front().sparse);
  return planned;
}

/// Holds back the tasks that the next batch continues. When loading in order, a GOP often spans
/// several batches, and would otherwise be decoded once for each.
void Prefetcher::hold_back(const Epoch& epoch, const Position& position,
                           const PlannedBatch& planned, std::vector<GopTask>& tasks) {
  const std::size_t batches = std::exchange(held_batches_, 0);
  if (position.batch + position.step >= epoch.batches() || setup_.options.sample_function) return;
  Pick pick{epoch.indices(position.batch + position.step).clips[0]};
  if (setup_.dataset.file_of(pick.number, position.epoch) != planned.picks.back().file) return;
  Sample next;
  try {
    next = setup_.dataset.choose(pick, position.epoch, {}, check_);
  } catch (const Error&) {
    return;  // It will be reported with its own batch.
  }
  const auto shared = std::stable_partition(tasks.begin(), tasks.end(), [&](const GopTask& task) {
    return std::ranges::none_of(next, [&](const Clip& clip) {
      if (task.index != clip.index) return false;
      const auto [first, last] = std::ranges::minmax(clip.frames);
      return task.wants.back().frame >= start_frame(*clip.index, first) && task.start() <= last;
    });
  });
  std::move(shared, tasks.end(), std::back_inserter(held_));
  tasks.erase(shared, tasks.end());
  const auto is_older = [&](const GopTask& task) {
    return std::ranges::any_of(
        task.wants, [&](const WantedFrame& want) { return want.pending != planned.pending; });
  };
  if (!held_.empty()) held_batches_ = std::ranges::any_of(held_, is_older) ? batches + 1 : 1;
}

void Prefetcher::release_held() {
  held_batches_ = 0;
  submit(std::exchange(held_, {}));
}

/// Whether another batch may be planned. More than `prefetch` batches are allowed while they are
/// needed to keep every decoder busy during the costliest task.
bool Prefetcher::has_room(std::size_t bytes) {
  if (awaited_) return true;
  const LoaderOptions& options = setup_.options;
  const std::size_t ahead = queue_.size() + 1;
  if (!setup_.demand.has_room(ahead) || ahead > kMostBatchesAhead) return false;
  if (options.memory_bytes > 0 && ahead * bytes > options.memory_bytes) return false;
  if (ahead <= static_cast<std::size_t>(options.prefetch)) return true;
  const std::size_t share =
      setup_.pool.capacity() / (setup_.client->options().decoder == DecoderChoice::hybrid ? 3 : 8);
  return (options.memory_bytes > 0 || ahead * bytes <= share) &&
         (queued_cost_ < width_ * highest_cost_ || held_batches_ >= queue_.size());
}

std::shared_ptr<void> Prefetcher::take_memory(std::size_t bytes) {
  const auto start = Clock::now();
  std::unique_lock lock(mutex_);
  held_up_since_ = start;
  lock.unlock();
  auto memory = setup_.pool.take(bytes, *pattern_.cancel);
  lock.lock();
  held_up_since_.reset();
  held_up_seconds_ += seconds_since(start);
  return memory;
}

std::shared_ptr<void> Prefetcher::allocate(std::size_t bytes) {
  const CancelToken& cancel = *pattern_.cancel;
  for (bool refused = false;; refused = true) {
    std::unique_lock lock(mutex_);
    // Nothing signals that memory was returned, so this polls.
    while (refused ? !awaited_ : !has_room(bytes + audio_bytes_)) {
      if (held_batches_ > 0 && 2 * held_batches_ >= queue_.size()) {
        lock.unlock();
        release_held();
        lock.lock();
        continue;
      }
      cancel.check();
      if (!std::exchange(resting_, true)) changed_.notify_all();
      changed_.wait_for(lock, std::chrono::milliseconds(10));
    }
    resting_ = false;
    lock.unlock();
    if (refused) setup_.demand.ask_others_to_shed();
    if (auto memory = take_memory(bytes)) return memory;
    if (!refused) continue;
    const int device = setup_.client->ordinal();
    if (device == Tensor::kHost) throw std::bad_alloc();
    throw DeviceError(
        fmt::format("a batch takes {}, but {} has only {} free; hold fewer batches, lower "
                    "batch_size, or resize",
                    amount(bytes), device_name(device), amount(free_bytes_on_gpu(device))));
  }
}

}  // namespace reelfeed
