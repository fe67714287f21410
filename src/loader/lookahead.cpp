#include "loader/lookahead.hpp"

#include <algorithm>
#include <utility>

#include "core/arithmetic.hpp"
#include "io/url.hpp"
#include "plan/spans.hpp"
#include "storage/quiet_thread.hpp"
#include "storage/remote_packets.hpp"

namespace reelfeed {
namespace {

constexpr std::int64_t kMostLookaheadBytes = 256 << 20;
/// A batch's tasks hold their own packets, but may be held back for the next batch first.
constexpr std::int64_t kBatchesKeptBehind = 2;

}  // namespace

Lookahead::Lookahead(Dataset& dataset, const SamplerConfig& sampler, int width)
    : dataset_(dataset),
      sampler_(sampler),
      lead_((kBatchesKeptBehind + 2) * sampler.layout.batch_size + std::max(64, 16 * width)),
      thread_(quiet_thread("reelfeed-ahead", [this] { run(); })) {}

Lookahead::~Lookahead() {
  {
    const std::lock_guard lock(mutex_);
    cancel_.stop();
    moved_.notify_all();
  }
  thread_.join();
}

void Lookahead::reach(const Position& position) {
  const std::lock_guard lock(mutex_);
  const bool same_epoch = planned_ && planned_->epoch == position.epoch;
  while (!samples_.empty() &&
         (!same_epoch ||
          samples_.front().batch < position.batch - kBatchesKeptBehind * position.step)) {
    bytes_ -= samples_.front().bytes;
    samples_.pop_front();
  }
  planned_ = position;
  moved_.notify_all();
}

void Lookahead::run() {
  for (std::int64_t done = -1;;) {
    std::unique_lock lock(mutex_);
    moved_.wait(lock, [&] { return cancel_.stopped() || (planned_ && planned_->epoch != done); });
    if (cancel_.stopped()) return;
    const Position start = *planned_;
    lock.unlock();
    done = start.epoch;
    try {
      fetch_epoch(start);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the planner meets it too.
    }
  }
}

void Lookahead::fetch_epoch(const Position& start) {
  const Epoch epoch(sampler_, start);
  const auto index_lead = divide_up<std::int64_t>(lead_, sampler_.layout.batch_size);
  std::int64_t prepared = start.batch;
  for (Position position = start; position.batch < epoch.batches(); position.batch += start.step) {
    for (; prepared < std::min(position.batch + index_lead * start.step, epoch.batches());
         prepared += start.step) {
      for (const std::int64_t draw : epoch.indices(prepared).clips)
        dataset_.prepare(draw, start.epoch);
    }
    for (const std::int64_t draw : epoch.indices(position.batch).clips) {
      std::unique_lock lock(mutex_);
      const auto is_over = [&] { return cancel_.stopped() || planned_->epoch != start.epoch; };
      moved_.wait(lock, [&] {
        return is_over() || (std::ssize(samples_) < lead_ && bytes_ < kMostLookaheadBytes);
      });
      if (is_over()) return;
      if (position.batch < planned_->batch) break;
      lock.unlock();
      Fetched sample = fetch_sample(draw, position);
      lock.lock();
      if (is_over()) return;
      bytes_ += sample.bytes;
      samples_.push_back(std::move(sample));
    }
  }
}

void Lookahead::fetch_sidecars(std::int64_t row) {
  constexpr std::int64_t kMostSidecarBytes = 64 << 20;
  constexpr std::int64_t kMostPlannedSamples = 4096;
  auto fetch = dataset_.catalog().fetch_sidecars(row);
  if (!fetch) return;
  sidecar_bytes_ += sidecars_.emplace_back(std::move(fetch))->bytes();
  while (sidecar_bytes_ > kMostSidecarBytes ||
         std::ssize(sidecars_) > lead_ + kMostPlannedSamples) {
    sidecar_bytes_ -= sidecars_.front()->bytes();
    sidecars_.pop_front();
  }
}

Lookahead::Fetched Lookahead::fetch_sample(std::int64_t draw, const Position& position) {
  fetch_sidecars(dataset_.file_of(draw, position.epoch));
  Fetched fetched{position.batch};
  for (Clip& clip : dataset_.peek(draw, position.epoch, [this] { cancel_.check(); })) {
    if (!is_url(clip.index->stream->path)) continue;
    std::ranges::sort(clip.frames);
    clip.frames.erase(std::unique(clip.frames.begin(), clip.frames.end()), clip.frames.end());
    if (auto packets = fetch_spans(make_spans(*clip.index, clip.frames))) {
      fetched.bytes += packets->bytes();
      fetched.packets.push_back(std::move(packets));
    }
  }
  return fetched;
}

}  // namespace reelfeed
