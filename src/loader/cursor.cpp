#include "loader/cursor.hpp"

#include <numeric>
#include <utility>

#include "decode/cpu_decoder.hpp"
#include "plan/spans.hpp"

namespace reelfeed {
namespace {

constexpr std::chrono::seconds kCursorPatience{2};
constexpr std::int64_t kCursorReach = 1 << 14;

}  // namespace

Cursor::Cursor(Team& team, Errand first, Budget::Reservation place)
    : team_(team),
      place_(std::move(place)),
      errand_(std::move(first)),
      next_(errand_->wants.front().frame),
      end_(std::min(errand_->wants.back().frame + kCursorReach, errand_->index->frames())),
      thread_(&Cursor::run, this,
              Errand{errand_->customer, nullptr, errand_->index, {}, errand_->threads}, next_) {}

Cursor::~Cursor() {
  {
    const std::lock_guard lock(mutex_);
    pulse_.stop();
    offered_.notify_all();
  }
  thread_.join();
}

bool Cursor::offer(Errand& errand) {
  const std::lock_guard lock(mutex_);
  if (errand_ || errand.wants.front().frame < next_ || errand.start() > next_ + kCursorSlack ||
      errand.wants.back().frame >= end_) {
    return false;
  }
  errand_ = std::move(errand);
  written_ = 0;
  offered_.notify_all();
  return true;
}

void Cursor::run(const Errand& pattern, std::int64_t first) {
  const Budget::Reservation place = std::move(place_);
  Pool<Lane>::Lease lane;
  try {
    std::vector<std::int64_t> frames(end_ - first);
    std::iota(frames.begin(), frames.end(), first);
    const Stream& stream = *pattern.index->stream;
    CpuDecoder cpu(pattern.threads);
    lane = team_.backend().lane();
    Decoder& decoder = team_.suits_nvdec(*pattern.customer, stream) ? lane->decoder(stream) : cpu;
    for (const Span& span : make_spans(*pattern.index, frames)) {
      decoder.decode(span, pulse_, [&](const Frame& frame, std::size_t i) {
        serve(*lane, frame, span.frames[i]);
      });
    }
  } catch (...) {
    if (lane) lane->drain();
  }
  // Whatever went wrong, the team finds out whether it concerns the frames that are wanted.
  std::unique_lock lock(mutex_);
  end_ = 0;
  if (!errand_) return;
  Errand rest = *std::exchange(errand_, std::nullopt);
  lock.unlock();
  team_.submit({std::move(rest)}, true);
}

void Cursor::serve(Lane& lane, const Frame& frame, std::int64_t number) {
  std::unique_lock lock(mutex_);
  offered_.wait_for(lock, kCursorPatience, [&] { return errand_ || pulse_.stopped(); });
  if (!errand_) throw Cancelled();
  next_ = number + 1;
  std::vector<WantedFrame>& wants = errand_->wants;
  for (; written_ < wants.size() && wants[written_].frame == number; ++written_) {
    wants[written_].write(lane, errand_->customer->format, frame);
  }
  if (written_ < wants.size()) return;
  lane.wait();
  for (WantedFrame& want : wants) want.settle();
  errand_.reset();
}

}  // namespace reelfeed
