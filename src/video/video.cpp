#include "reelfeed/video.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "audio/audio_reader.hpp"
#include "audio/audio_store.hpp"
#include "core/per_process.hpp"
#include "input/description.hpp"
#include "input/index_store.hpp"
#include "input/working_folder.hpp"
#include "io/byte_source.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"
#include "media/video_index.hpp"
#include "plan/seek.hpp"
#include "reelfeed/wait_scope.hpp"
#include "scenes/find_scenes.hpp"
#include "tensor/block_pool.hpp"
#include "tensor/caller_scope.hpp"
#include "video/await.hpp"
#include "video/cursor.hpp"
#include "video/readahead.hpp"

namespace reelfeed {
namespace {

/// A program may have thousands of Videos, and they must not use up its file descriptors. A new
/// descriptor is the lowest that is free, so its number tells how many are taken.
bool can_stay_open(const ByteSource& file) {
  rlimit limit{};
  return !file.is_remote() && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
         std::cmp_less(file.fd(), limit.rlim_cur / 4);
}

/// What all Videos of a process may do at once.
struct VideoLimits {
  Budget cursors{16};  ///< Each holds a thread, a file and a decoder.
  /// Readahead may be wasted work, so at most two run, and they start only while the decoders are
  /// idle.
  Budget readaheads{2};
};

}  // namespace

struct Video::Impl {
  /// The state that does not survive a fork; a child makes its own.
  struct ReadState {
    ReadState(const FrameOptions& options, const std::filesystem::path& cache)
        : client(std::make_shared<TensorClient>(options, false)),
          audio(std::make_shared<AudioIndexStore>(cache)) {}

    const pid_t process = getpid();
    const std::shared_ptr<TensorClient> client;
    const std::shared_ptr<AudioIndexStore> audio;
    std::mutex mutex;
    std::shared_ptr<const ByteSource> file;  ///< Kept open, so that its name no longer matters.
    std::int64_t last_frame = -1;
    std::optional<Cursor> cursor;
    StrideDetector stride;
    bool considered = false;  ///< Whether readahead has been considered for this stride.
    std::optional<Readahead> readahead;
  };

  Impl(Source source, FrameOptions given, const Poll& poll, const std::string& index_cache = {})
      : options(std::move(given)),
        cache(index_cache.empty() ? std::filesystem::path()
                                  : WorkingFolder("").locate(index_cache)),
        reading(new ReadState(options, cache)),
        device(reading.load()->client->ordinal()) {
    std::unique_ptr<ReadState> guard(reading);
    if (options.stream < kBestStream) throw UsageError("stream must not be negative");
    const IndexOptions how{.stream = options.stream, .cache = index_cache};
    std::tie(index, guard->file) = await(
        *guard->client, poll,
        [source, how](CancelToken& cancel) mutable {
          std::shared_ptr<const ByteSource> file;
          if (source.images.empty()) {
            file = open_source(source.name, source.extent);
            source.extent = file->extent();
          }
          auto made = std::make_shared<const Index>(index_source(source, cancel, how));
          return std::pair(made, file && can_stay_open(*file) ? file : nullptr);
        },
        is_url(source.name));
    adopt(std::move(guard));
  }
  Impl(Impl& other, FrameOptions given)
      : options(std::move(given)),
        cache(other.cache),
        reading(new ReadState(options, cache)),
        device(reading.load()->client->ordinal()),
        index(other.index) {
    std::unique_ptr<ReadState> guard(reading);
    ReadState& theirs = other.here();
    const std::lock_guard lock(theirs.mutex);
    guard->file = theirs.file;
    adopt(std::move(guard));
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    if (reading.load()->process == getpid()) delete reading;
  }

  /// The last step of a constructor. From then on, the destructor frees `state`.
  void adopt(std::unique_ptr<ReadState> state) {
    info = describe(*index);
    recipe = state->client->format.recipe(*index->stream, 0);
    options.device = device == Tensor::kHost ? "cpu" : fmt::format("cuda:{}", device);
    std::ignore = state.release();
  }

  ReadState& here() {
    ReadState* found = reading;
    if (found->process == getpid()) return *found;
    auto made = std::make_unique<ReadState>(options, cache);
    return reading.compare_exchange_strong(found, made.get()) ? *made.release() : *found;
  }

  /// Returns the batch that readahead has started for this request, if there is one.
  std::shared_ptr<PendingBatch> take_readahead(ReadState& state,
                                               std::span<const std::int64_t> frames) const {
    if (state.client->engines() < 2) return nullptr;
    const std::lock_guard lock(state.mutex);
    const bool goes_on = state.stride.observe(frames, index->frames(), Clock::now());
    if (!goes_on || (state.readahead && state.readahead->has_ended())) {
      state.readahead.reset();
      state.considered = false;
    }
    if (!state.readahead) {
      if (!state.considered && state.stride.suits_readahead()) consider_readahead(state);
      return nullptr;
    }
    auto pending = state.readahead->take();
    if (pending) {
      state.cursor.reset();
      state.last_frame = frames.back();
    }
    return pending;
  }

  void consider_readahead(ReadState& state) const {
    constexpr std::size_t kPartOfFreeMemory = 32;
    const std::shared_ptr<TensorClient>& client = state.client;
    // The task of the caller's last request may not quite have ended.
    if (!client->pool().is_nearly_idle()) return;
    auto reservation = per_process<VideoLimits>().readaheads.try_reserve(1);
    if (!reservation) return;
    state.considered = true;
    if (!client->route(*index->stream).on_device) return;
    try {
      const std::size_t frame_bytes = 3 * recipe.size.area() * size_of(client->format.dtype());
      const auto plan =
          Readahead::plan(state.stride, *index, frame_bytes,
                          free_bytes_on_gpu(device) / kPartOfFreeMemory, state.client->engines());
      if (!plan) return;
      state.readahead.emplace(client, Clip{index, {}, recipe}, *plan, std::move(*reservation));
      BlockPool::of(device).keep(plan->bytes);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the cursor will do.
    }
  }

  Tensor decode(ReadState& state, std::span<const std::int64_t> frames, const Poll& poll) const {
    const std::shared_ptr<TensorClient>& client = state.client;
    const TensorFormat& format = client->format;
    Tensor tensor =
        Tensor::empty(format.clip_shape(std::ssize(frames), recipe.size), format.dtype(), device);
    if (frames.empty()) return tensor;

    const auto pending = std::make_shared<PendingBatch>(
        std::move(tensor), std::vector<Clip>{{index, {frames.begin(), frames.end()}, recipe}});
    const auto cancel = std::make_shared<CancelToken>();
    auto tasks = make_gop_tasks({client, cancel}, wants_of(pending, 0), client->width());
    double total = 0;
    for (const GopTask& task : tasks) total += task.cost();
    for (GopTask& task : tasks) {
      // Frame threads repay their start only over several frames.
      task.threads = static_cast<int>(std::clamp<std::int64_t>(
          task.frames() / 2, 1, codec_threads(*client, std::lround(total / task.cost()))));
    }
    dispatch(state, std::move(tasks));
    try {
      pending->wait(poll);
    } catch (...) {
      cancel->stop();
      throw;
    }
    if (pending->failure(0)) std::rethrow_exception(pending->failure(0));
    return pending->take_tensor();
  }

  /// Submits the tasks. A short request that continues the one before goes to the cursor, as more
  /// are likely to follow.
  static void dispatch(ReadState& state, std::vector<GopTask> tasks) {
    const std::lock_guard lock(state.mutex);
    const std::int64_t before = std::exchange(state.last_frame, tasks.back().wants.back().frame);
    GopTask& first = tasks.front();
    const bool goes_on =
        before >= 0 && first.wants.front().frame > before && first.start() <= before + kCursorSlack;
    const bool adjacent =
        tasks.size() == 2 && tasks[1].start() <= first.wants.back().frame + kCursorSlack;
    if (!goes_on || (tasks.size() > 1 && !adjacent))
      return submit(std::move(tasks), Priority::urgent);
    if (adjacent) std::ranges::move(tasks[1].wants, std::back_inserter(first.wants));
    first.threads = codec_threads(*state.client, 1);
    if (state.cursor && state.cursor->offer(first)) return;
    state.cursor.reset();
    if (auto reservation = per_process<VideoLimits>().cursors.try_reserve(1)) {
      state.cursor.emplace(std::move(first), std::move(*reservation));
    } else {
      submit({std::move(first)}, Priority::urgent);
    }
  }

  /// With fewer tasks than cores, libavcodec's threads use the spare cores.
  static int codec_threads(const Client& client, std::ptrdiff_t tasks) {
    if (client.cores() <= tasks) return 1;
    return static_cast<int>(std::min<std::ptrdiff_t>(3 * client.cores() / 2 / tasks, 16));
  }

  FrameOptions options;
  std::filesystem::path cache;  ///< Of indexes, or empty.
  std::atomic<ReadState*> reading;
  int device;
  std::shared_ptr<const Index> index;
  VideoInfo info;
  Recipe recipe;
};

Video::Video(const std::string& path, const FrameOptions& options, const Poll& poll,
             const std::string& index_cache)
    : impl_(std::make_unique<Impl>(find_source(path, poll), options, poll, index_cache)) {}

Video::Video(std::vector<std::uint8_t> bytes, const FrameOptions& options, const Poll& poll)
    : impl_(std::make_unique<Impl>(
          Source{.name = "<bytes>",
                 .extent = {.memory = std::make_shared<const std::vector<std::uint8_t>>(
                                std::move(bytes))}},
          options, poll)) {}

Video::Video(const Video& other, const FrameOptions& options)
    : impl_(std::make_unique<Impl>(*other.impl_, options)) {}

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

std::vector<std::int64_t> Video::key_frames() const {
  std::vector<std::int64_t> frames;
  for (const RandomAccessPoint& start : impl_->index->starts) {
    if (start.frame < info().frames && (frames.empty() || frames.back() != start.frame))
      frames.push_back(start.frame);
  }
  return frames;
}

std::int64_t Video::frame_at(double seconds, const TimeLookup& lookup) const {
  validate(lookup);
  try {
    return seek_frame(*impl_->index, seconds, lookup);
  } catch (const InputError& error) {
    throw UsageError(error.what());
  }
}

std::vector<Scene> Video::scenes(const SceneOptions& options, const Poll& poll) {
  return find_scenes(*impl_->here().client, *impl_->index, options, poll);
}
std::vector<std::string> Video::notes() const { return impl_->here().client->notes(); }

void Video::stop() {
  Impl::ReadState& state = *impl_->reading;
  if (state.process != getpid()) return;
  const std::lock_guard lock(state.mutex);
  state.cursor.reset();
  state.readahead.reset();
  state.stride = {};
  state.file.reset();
}

Tensor Video::read(std::span<const std::int64_t> frames, const Poll& poll) {
  for (const std::int64_t frame : frames) {
    if (frame >= 0 && frame < info().frames) continue;
    throw UsageError(
        fmt::format("{}: has no frame {}; it has {}", info().path, frame, info().frames));
  }
  const CallerScope inside(impl_->device);
  Impl::ReadState& state = impl_->here();
  const std::shared_ptr<PendingBatch> pending = impl_->take_readahead(state, frames);
  if (pending) pending->wait(poll);
  // If readahead failed, a normal request finds out whether the error concerns these frames.
  Tensor tensor =
      pending && !pending->failure(0) ? pending->take_tensor() : impl_->decode(state, frames, poll);
  const std::lock_guard lock(state.mutex);
  state.stride.served(Clock::now());
  return tensor;
}

Tensor Video::audio(double start, double end, const AudioOptions& options, const Poll& poll) {
  validate(options);
  const std::int64_t first = samples_in(start, options.rate);
  const std::int64_t samples = samples_in(end - start, options.rate);
  if (end < start) {
    throw UsageError(
        fmt::format("{}: sound cannot end at {} s if it starts at {} s", info().path, end, start));
  }
  Impl::ReadState& state = impl_->here();
  Tensor tensor = Tensor::empty(audio_shape(options, samples), DType::float32);
  await(
      *state.client, poll,
      [=, video = impl_->index, store = state.audio](CancelToken& cancel) {
        read_audio(*video->stream, *store->get(*video, options.stream, cancel), options.rate, first,
                   {tensor.data<float>(), std::max(options.channels, 1), samples, samples}, cancel);
      },
      is_url(info().path));
  return tensor;
}

}  // namespace reelfeed
