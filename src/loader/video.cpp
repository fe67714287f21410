#include "reelfeed/video.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "engine/description.hpp"
#include "loader/cursor.hpp"
#include "loader/forecast.hpp"
#include "media/video_index.hpp"
#include "plan/selection.hpp"
#include "tensor/block_pool.hpp"

namespace reelfeed {

struct Video::Impl {
  /// What does not survive a fork.
  struct Reading {
    Reading(const FrameOptions& options, Customer& customer) : team(Team::of(options, customer)) {}

    const pid_t process = getpid();
    Team& team;
    std::mutex mutex;
    std::int64_t last_frame = -1;
    std::optional<Cursor> cursor;
    Habit habit;
    bool considered = false;  ///< Whether a forecast has been weighed for this habit.
    std::optional<Forecast> forecast;
  };

  Impl(VideoInput input, FrameOptions given, const Poll& poll)
      : options(std::move(given)),
        customer(std::make_shared<Customer>(options, false)),
        reading(new Reading(options, *customer)),
        device(reading.load()->team.device()) {
    std::unique_ptr<Reading> guard(reading);
    if (options.stream < 0) throw UsageError("stream must not be negative");
    input.stream = options.stream;
    guard->team.note_opening();
    index = await_chore(guard->team, poll, [input](Pulse& pulse) {
      return std::make_shared<const Index>(index_video(input, pulse));
    });
    info = describe(*index);
    recipe = customer->format.recipe(*index->stream, 0);
    options.device = device == Tensor::kHost ? "cpu" : fmt::format("cuda:{}", device);
    std::ignore = guard.release();
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    if (reading.load()->process == getpid()) delete reading;
  }

  Reading& here() {
    Reading* found = reading;
    if (found->process == getpid()) return *found;
    auto made = std::make_unique<Reading>(options, *customer);
    return reading.compare_exchange_strong(found, made.get()) ? *made.release() : *found;
  }

  /// The order that was made ahead for this request, if there is one.
  std::shared_ptr<Order> foreseen(Reading& now, std::span<const std::int64_t> frames) const {
    if (now.team.engines() < 2) return nullptr;
    const std::lock_guard lock(now.mutex);
    const bool goes_on = now.habit.observe(frames, index->frames(), Clock::now());
    if (!goes_on || (now.forecast && now.forecast->has_ended())) {
      now.forecast.reset();
      now.considered = false;
    }
    if (!now.forecast) {
      if (!now.considered && now.habit.is_eager()) consider_forecast(now);
      return nullptr;
    }
    auto order = now.forecast->take();
    if (order) {
      now.cursor.reset();
      now.last_frame = frames.back();
    }
    return order;
  }

  void consider_forecast(Reading& now) const {
    constexpr std::size_t kPartOfFreeMemory = 32;
    auto place = now.team.admit_forecast();
    if (!place) return;
    now.considered = true;
    if (!now.team.suits_nvdec(*customer, *index->stream)) return;
    try {
      const std::size_t frame_bytes = 3 * recipe.size.area() * size_of(customer->format.dtype());
      const auto plan =
          Forecast::plan(now.habit, *index, frame_bytes,
                         free_bytes_on_gpu(device) / kPartOfFreeMemory, now.team.engines());
      if (!plan) return;
      now.forecast.emplace(now.team, customer, Clip{index, {}, recipe}, *plan, std::move(*place));
      BlockPool::of(device).keep(plan->bytes);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the cursor will do.
    }
  }

  Tensor decode(Reading& now, std::span<const std::int64_t> frames, const Poll& poll) const {
    const TensorFormat& format = customer->format;
    Tensor tensor =
        Tensor::empty(format.clip_shape(std::ssize(frames), recipe.size), format.dtype(), device);
    if (frames.empty()) return tensor;

    const auto order = std::make_shared<Order>(
        std::move(tensor), std::vector<Clip>{{index, {frames.begin(), frames.end()}, recipe}});
    const auto pulse = std::make_shared<Pulse>();
    auto errands = make_errands({customer, pulse}, wants_of(order, 0), now.team.width());
    double total = 0;
    for (const Errand& errand : errands) total += errand.cost();
    for (Errand& errand : errands) {
      // Frame threads repay their start only over several frames.
      errand.threads = static_cast<int>(std::clamp<std::int64_t>(
          errand.frames() / 2, 1, codec_threads(now.team, std::lround(total / errand.cost()))));
    }
    dispatch(now, std::move(errands));
    now.team.vigil().keep([&] { return order->is_settled(); });
    try {
      order->wait(poll);
    } catch (...) {
      pulse->stop();
      throw;
    }
    if (order->failure(0)) std::rethrow_exception(order->failure(0));
    return order->take_tensor();
  }

  /// A short request that goes on from the one before is taken to be one of many.
  static void dispatch(Reading& now, std::vector<Errand> errands) {
    const std::lock_guard lock(now.mutex);
    const std::int64_t before = std::exchange(now.last_frame, errands.back().wants.back().frame);
    Errand& first = errands.front();
    const bool goes_on =
        before >= 0 && first.wants.front().frame > before && first.start() <= before + kCursorSlack;
    const bool adjacent =
        errands.size() == 2 && errands[1].start() <= first.wants.back().frame + kCursorSlack;
    if (!goes_on || (errands.size() > 1 && !adjacent))
      return now.team.submit(std::move(errands), true);
    if (adjacent) std::ranges::move(errands[1].wants, std::back_inserter(first.wants));
    first.threads = codec_threads(now.team, 1);
    if (now.cursor && now.cursor->offer(first)) return;
    now.cursor.reset();
    if (auto place = now.team.admit_cursor()) {
      now.cursor.emplace(now.team, std::move(first), std::move(*place));
    } else {
      now.team.submit({std::move(first)}, true);
    }
  }

  /// With fewer errands than cores, libavcodec gets the rest.
  static int codec_threads(const Team& team, std::ptrdiff_t errands) {
    if (team.cores() <= errands) return 1;
    return static_cast<int>(std::min<std::ptrdiff_t>(3 * team.cores() / 2 / errands, 16));
  }

  FrameOptions options;
  std::shared_ptr<Customer> customer;
  std::atomic<Reading*> reading;
  int device;
  std::shared_ptr<const Index> index;
  VideoInfo info;
  Recipe recipe;
};

Video::Video(const std::string& path, const FrameOptions& options, const Poll& poll)
    : impl_(std::make_unique<Impl>(VideoInput{path}, options, poll)) {}

Video::Video(std::vector<std::uint8_t> bytes, const FrameOptions& options, const Poll& poll)
    : impl_(std::make_unique<Impl>(
          VideoInput{
              "<bytes>",
              {.memory = std::make_shared<const std::vector<std::uint8_t>>(std::move(bytes))}},
          options, poll)) {}

Video::Video(Video&&) noexcept = default;
Video& Video::operator=(Video&&) noexcept = default;
Video::~Video() = default;

const VideoInfo& Video::info() const { return impl_->info; }
int Video::device() const { return impl_->device; }
std::span<const std::int64_t> Video::ticks() const { return impl_->index->times; }

std::pair<int, int> Video::time_base() const {
  const Ratio tick = impl_->index->stream->time_base;
  return {tick.num, tick.den};
}

std::int64_t Video::frame_at(double seconds) const {
  const auto frame = frame_on_screen(*impl_->index, seconds);
  if (!frame) throw UsageError(no_frame_at(*impl_->index, seconds));
  return *frame;
}

void Video::stop() {
  Impl::Reading& now = *impl_->reading;
  if (now.process != getpid()) return;
  const std::lock_guard lock(now.mutex);
  now.cursor.reset();
  now.forecast.reset();
  now.habit = {};
}

Tensor Video::read(std::span<const std::int64_t> frames, const Poll& poll) {
  for (const std::int64_t frame : frames) {
    if (frame >= 0 && frame < info().frames) continue;
    throw UsageError(
        fmt::format("{}: has no frame {}; it has {}", info().path, frame, info().frames));
  }
  Impl::Reading& now = impl_->here();
  const std::shared_ptr<Order> order = impl_->foreseen(now, frames);
  if (order) order->wait(poll);
  // Whatever failed a forecast, a plain request finds out whether it concerns these frames.
  Tensor tensor =
      order && !order->failure(0) ? order->take_tensor() : impl_->decode(now, frames, poll);
  const std::lock_guard lock(now.mutex);
  now.habit.served(Clock::now());
  return tensor;
}

}  // namespace reelfeed
