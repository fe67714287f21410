#include "reelfeed/loader.hpp"

#include <unistd.h>

#include "core/trace.hpp"
#include "input/working_folder.hpp"
#include "io/staged_file.hpp"
#include "loader/loader_state.hpp"
#include "loader/pack_advice.hpp"
#include "loader/prefetcher.hpp"
#include "reelfeed/wait_scope.hpp"
#include "tensor/caller_scope.hpp"

namespace reelfeed {
namespace {

/// Checks the options. The number of clips is left at 0, for with_clips() to set.
SamplerConfig sampler_of(const LoaderOptions& o) {
  const Shard shard = choose_shard(o.shard, o.shards);
  if (o.batch_size < 1 || o.batch_size > 1 << 24)
    throw UsageError("batch_size must be from 1 to 16777216");
  if (o.prefetch < 1) throw UsageError("prefetch must be 1 or more");
  if (!o.index_cache.empty()) make_folder(WorkingFolder(o.working_folder).locate(o.index_cache));
  const ShardLayout layout{shard.count, o.batch_size};
  return {0, layout, shard.index, o.shuffle, o.seed, o.sharding, o.last_batch, o.mix_once};
}

const SamplerConfig& with_clips(SamplerConfig& sampler, const Dataset& dataset) {
  if (sampler.layout.shards > 1) dataset.check_same_for_all_ranks();
  const std::int64_t clips = sampler.clips = dataset.clips();
  sampler.buckets = dataset.bucket_draws();
  if (Epoch(sampler, {}).batches() > 0) return sampler;
  throw UsageError("with the last batch dropped, " + std::to_string(clips) + " clips give " +
                   std::to_string(sampler.layout.shards) + " shard(s) no batch of " +
                   std::to_string(sampler.layout.batch_size) +
                   (sampler.buckets.size() > 1 ? " from one bucket" : ""));
}

}  // namespace

struct Loader::Impl {
  Impl(LoaderOptions given, const Poll& poll)
      : options(std::move(given)),
        sampler(sampler_of(options)),
        client(std::make_shared<TensorClient>(options.frames, true)),
        dataset(options, *client, poll),
        state_format(options, dataset.catalog(), with_clips(sampler, dataset)),
        pool(BlockPool::of(client->ordinal())),
        demand(pool, [this] { shed(); }) {
    // Size the first batch now, so that one that cannot fit is refused at once, and so that other
    // loaders leave room for this one.
    Pick first{Epoch(sampler, {}).indices(0).clips[0]};
    try {
      const Sample sample = dataset.sample_for_sizing(first, poll);
      setup().batch_bytes({sample, dataset.shape(), options.collate, client->format}, sample[0]);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): its batch will report it.
    }
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    const std::lock_guard lock(mutex);
    prefetcher.reset();
  }

  PrefetchSetup setup() { return {options, sampler, dataset, client, pool, demand, audio_indexes}; }

  /// Takes the lock. It refuses a forked child, which has none of the threads and cannot use the
  /// GPU.
  std::unique_lock<std::recursive_mutex> locked() {
    if (process != getpid()) {
      throw UsageError(
          "a Loader cannot be used across a fork; make it in the process that uses it");
    }
    return std::unique_lock(mutex);
  }

  void shed() {
    const std::unique_lock lock(mutex, std::try_to_lock);
    if (!lock || taking) return;
    prefetcher.reset();
    demand.set(0);
  }

  /// The number of batches in this epoch. A restored state may come from another shard layout.
  std::int64_t batches() const {
    if (!position.earlier.empty() && sampler.sharding != Sharding::mixed) {
      throw UsageError(
          "only with mixed sharding can an epoch go on with other shards or another batch_size");
    }
    return Epoch(sampler, position).batches();
  }

  Position end_of(std::int64_t epoch) const { return {epoch, Epoch(sampler, {}).batches()}; }

  void start() {
    if (!prefetcher) prefetcher.emplace(setup(), position);
  }

  void refuse_within_next() const {
    if (taking) throw UsageError("a Loader cannot be moved on from inside its own next()");
  }

  void go_to(const Position& place) {
    refuse_within_next();
    if (place != position) prefetcher.reset();
    position = place;
  }

  void use_rounding(Rounding rounding) {
    if (rounding == dataset.rounding()) return;
    refuse_within_next();
    prefetcher.reset();
    dataset.set_rounding(rounding, client->cores());
    with_clips(sampler, dataset);
  }

  /// Reads a state, and counts the clips as the loader that wrote it did.
  Position adopt(const std::string& state) {
    const Rounding before = dataset.rounding();
    try {
      use_rounding(state_format.rounding_of(state));
      return state_format.read(state);
    } catch (const Error&) {
      use_rounding(before);
      throw;
    }
  }

  /// Waits for the batch and replaces its bad clips. Returns the error that fails the whole batch,
  /// if any. Only `poll` throws.
  std::exception_ptr finish(PlannedBatch& planned, const Poll& poll) {
    if (planned.failure) return planned.failure;
    client->set_ahead(planned.pending->is_early());
    planned.pending->wait(poll);
    for (std::size_t sample = 0; sample < planned.picks.size();) {
      const std::exception_ptr failure = failure_of(planned, dataset.shape(), sample);
      if (!failure) {
        ++sample;
        continue;
      }
      try {
        prefetcher.value().refill(
            planned, replace_sample(planned, sample, failure, dataset, options.collate, *client));
      } catch (...) {
        return std::current_exception();
      }
      planned.pending->wait(poll);
      sample = 0;  // The others may have been decoded again too.
    }
    return nullptr;
  }

  void count_frames(const PendingBatch& pending) {
    stats.pictures += pending.pictures;
    stats.decoded_pictures += pending.decoded_pictures;
    for (const Clip& clip : pending.clips()) {
      const Size size = clip.index->stream->format.size;
      stats.frames += std::ssize(clip.frames);
      shorter_sides += std::min(size.width, size.height);
      ++clips_taken;
    }
  }

  Batch take(const Poll& poll) {
    refuse_within_next();
    const auto leave = [](bool* flag) { *flag = false; };
    const std::unique_ptr<bool, decltype(leave)> within(&(taking = true), leave);
    const auto called = Clock::now();
    start();
    const double held_up_before = prefetcher->held_up_seconds();
    const double network_before = client->network_wait.seconds();
    PlannedBatch& planned = prefetcher->front(poll);
    const std::exception_ptr failure = finish(planned, poll);
    if (!failure) count_frames(*planned.pending);
    Batch batch = failure ? Batch{} : make_batch(planned, dataset.catalog());
    prefetcher->pop();
    position.batch += position.step;
    if (failure) std::rethrow_exception(failure);
    if (stats.batches++ > 0) {
      const double held_up = prefetcher->held_up_seconds() - held_up_before;
      stats.working_seconds += std::chrono::duration<double>(called - returned).count() + held_up;
      const double waited = seconds_since(called) - held_up;
      stats.waiting_seconds += waited;
      stats.network_seconds += std::min(client->network_wait.seconds() - network_before, waited);
    }
    returned = Clock::now();
    return batch;
  }

  const pid_t process = getpid();
  const LoaderOptions options;
  SamplerConfig sampler;
  std::shared_ptr<TensorClient> client;
  Dataset dataset;
  StateFormat state_format;
  BlockPool& pool;
  std::shared_ptr<AudioIndexStore> audio_indexes = std::make_shared<AudioIndexStore>(
      options.index_cache.empty()
          ? std::filesystem::path()
          : WorkingFolder(options.working_folder).locate(options.index_cache));

  std::recursive_mutex mutex;  ///< A signal handler may ask for the state from inside next().
  Position position;
  /// Where the restored state was saved. It is reset when the next batch or epoch is asked for.
  enum class Restored { no, at_position, at_end_of_epoch_before } restored = Restored::no;
  bool taking = false;
  LoaderStats stats;
  std::int64_t clips_taken = 0;
  std::int64_t shorter_sides = 0;  ///< Summed over the videos of those clips.
  Clock::time_point returned;
  std::optional<Prefetcher> prefetcher;
  /// Destroyed first, so that no other loader calls shed() on a half-destroyed one.
  BlockPool::Demand demand;
};

Loader::Loader(LoaderOptions options, const Poll& poll)
    : impl_(std::make_unique<Impl>(std::move(options), poll)) {}
Loader::Loader(Loader&&) noexcept = default;
Loader& Loader::operator=(Loader&& other) noexcept {
  std::swap(impl_, other.impl_);
  return *this;
}
Loader::~Loader() {
  if (impl_ && impl_->process != getpid()) std::ignore = impl_.release();
}

std::vector<std::string> Loader::files() const {
  std::vector<std::string> paths;
  const Catalog& catalog = impl_->dataset.catalog();
  for (std::int64_t row = 0; row < catalog.rows(); ++row) paths.push_back(catalog.name(row));
  return paths;
}

std::vector<SampleRecord> Loader::records(std::span<const std::int64_t> files,
                                          const Poll& poll) const {
  const WaitScope scope(poll);
  return impl_->dataset.catalog().records(files);
}

const std::vector<std::string>& Loader::classes() const { return impl_->dataset.catalog().classes; }
int Loader::device() const { return impl_->client->ordinal(); }
std::int64_t Loader::clips() const { return impl_->dataset.clips(); }

std::int64_t Loader::batches() const {
  const auto lock = impl_->locked();
  return impl_->batches();
}

std::int64_t Loader::epoch_batches() const {
  const auto lock = impl_->locked();
  return Epoch(impl_->sampler, {}).batches();
}

std::optional<Batch> Loader::next(const Poll& poll) {
  const auto lock = impl_->locked();
  impl_->restored = Impl::Restored::no;
  if (impl_->position.batch >= impl_->batches()) {
    impl_->position = {impl_->position.epoch + 1};
    return std::nullopt;
  }
  const CallerScope inside(device());
  return impl_->take([&] {
    const CallerScope outside = CallerScope::outside();
    if (poll) poll();
  });
}

void Loader::start() {
  const auto lock = impl_->locked();
  const CallerScope inside(device());
  if (impl_->batches() > 0) impl_->start();
}

void Loader::stop() {
  if (impl_->process == getpid()) impl_->shed();
}

std::int64_t Loader::epoch() const {
  const auto lock = impl_->locked();
  return impl_->position.epoch;
}

void Loader::set_epoch(std::int64_t epoch) {
  const auto lock = impl_->locked();
  if (epoch < 0) throw UsageError("an epoch must not be negative");
  Position& position = impl_->position;
  if (impl_->restored != Impl::Restored::no && epoch == position.epoch) return;
  const bool is_done =
      impl_->restored == Impl::Restored::at_end_of_epoch_before && epoch == position.epoch - 1;
  // At the end of an epoch, the prefetched batches are already those of the next, so keep them.
  if (is_at_end(impl_->sampler, position)) position = {position.epoch + 1};
  impl_->go_to(is_done ? impl_->end_of(epoch) : Position{epoch});
  impl_->restored = Impl::Restored::no;
}

void Loader::set_shard(int shard, int shards) {
  const auto lock = impl_->locked();
  const SamplerConfig before = impl_->sampler;
  SamplerConfig sampler = before;
  sampler.shard = choose_shard(shard, shards).index;
  sampler.layout.shards = shards;
  if (sampler.shard == before.shard && sampler.layout == before.layout) return;
  impl_->refuse_within_next();
  impl_->prefetcher.reset();
  impl_->sampler = with_clips(sampler, impl_->dataset);
  Position& position = impl_->position;
  position = is_at_end(before, position) ? impl_->end_of(position.epoch)
                                         : with_layout(position, before.layout, sampler.layout);
}

void Loader::interleave(std::int64_t skip, std::int64_t step) {
  const auto lock = impl_->locked();
  if (skip < 0 || step < 1 || step > INT32_MAX) {
    throw UsageError("skip must not be negative, and step must be 1 or more");
  }
  Position place = impl_->position;
  place.batch += std::min(skip, impl_->batches());
  place.step = step;
  impl_->go_to(place);
  impl_->restored = Impl::Restored::no;
}

std::string Loader::state() const {
  const auto lock = impl_->locked();
  const Position& position = impl_->position;
  const bool as_restored = impl_->restored == Impl::Restored::at_end_of_epoch_before;
  return impl_->state_format.write(as_restored ? impl_->end_of(position.epoch - 1) : position,
                                   impl_->dataset.rounding());
}

void Loader::restore(const std::string& state) {
  const auto lock = impl_->locked();
  const Position saved = impl_->adopt(state);
  const bool ended = is_at_end(impl_->sampler, saved);
  impl_->go_to(ended ? Position{saved.epoch + 1} : saved);
  impl_->restored = ended ? Impl::Restored::at_end_of_epoch_before : Impl::Restored::at_position;
}

LoaderStats Loader::stats() const {
  const auto lock = impl_->locked();
  LoaderStats stats = impl_->stats;
  stats.batches_ahead =
      impl_->prefetcher ? static_cast<std::int64_t>(impl_->prefetcher->size()) : 0;
  stats.decoders = {{"nvdec", impl_->client->nvdec_frames}, {"cpu", impl_->client->cpu_frames}};
  const IndexStore& indexes = impl_->dataset.indexes();
  if (const std::int64_t clips = impl_->clips_taken; clips > 0) {
    stats.pictures_per_clip =
        static_cast<double>(stats.decoded_pictures) / static_cast<double>(clips);
    if (!indexes.has_met_packed_videos()) {
      stats.pack_command = pack_command_for(impl_->options, impl_->dataset.catalog(), stats,
                                            static_cast<int>(impl_->shorter_sides / clips));
    }
  }
  stats.notes = impl_->client->notes();
  for (const std::string& note : indexes.notes()) stats.notes.push_back(note);
  for (const std::string& note : impl_->dataset.catalog().notes) stats.notes.push_back(note);
  stats.skipped = impl_->dataset.skipped();
  return stats;
}

}  // namespace reelfeed
