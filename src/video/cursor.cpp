#include "video/cursor.hpp"

#include <numeric>
#include <utility>

#include "plan/spans.hpp"

namespace reelfeed {
namespace {

constexpr std::chrono::seconds kCursorIdleLife{2};
constexpr std::int64_t kCursorReach = 1 << 14;

}  // namespace

Cursor::Cursor(GopTask first, Budget::Reservation reservation)
    : pool_(first.client->pool()),
      reservation_(std::move(reservation)),
      task_(first),
      next_(first.wants.front().frame),
      end_(std::min(first.wants.back().frame + kCursorReach, first.index->frames())) {
  // The cursor's task blocks between requests, so it needs a Client of its own that may block.
  const TensorClient& video = *first.client;
  std::make_shared<Client>(video.options(), video.chosen(), video.cores(), 1, 1)
      ->submit({{.cancel = cancel_,
                 .run = [this, index = first.index,
                         from = next_](SpanDecoder& decoder) { run(decoder, *index, from); },
                 .end = [this](const std::exception_ptr&) { end(); },
                 .stream = first.index->stream,
                 .codec_threads = first.threads}},
               Priority::urgent);
}

Cursor::~Cursor() {
  std::unique_lock lock(mutex_);
  cancel_->stop();
  changed_.notify_all();
  lock.unlock();
  pool_.cancel(*cancel_);
  lock.lock();
  changed_.wait(lock, [&] { return ended_; });
}

bool Cursor::offer(GopTask& task) {
  const std::lock_guard lock(mutex_);
  if (task_ || task.wants.front().frame < next_ || task.start() > next_ + kCursorSlack ||
      task.wants.back().frame >= end_) {
    return false;
  }
  task_ = std::move(task);
  written_ = 0;
  changed_.notify_all();
  return true;
}

void Cursor::run(SpanDecoder& decoder, const Index& index, std::int64_t first) {
  std::vector<std::int64_t> frames(end_ - first);
  std::iota(frames.begin(), frames.end(), first);
  for (const Span& span : make_spans(index, frames)) {
    decoder.decode(span, [&](const Frame& frame, std::size_t i) {
      serve(decoder.context(), frame, span.frames[i]);
    });
  }
}

/// However the cursor ended, an unfinished request is redone as a normal task, which fails only if
/// the error concerns its frames.
void Cursor::end() {
  const std::lock_guard lock(mutex_);
  end_ = 0;
  reservation_ = {};
  if (task_) submit({*std::exchange(task_, std::nullopt)}, Priority::urgent);
  ended_ = true;
  changed_.notify_all();
}

void Cursor::serve(WorkerContext& context, const Frame& frame, std::int64_t number) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kCursorIdleLife, [&] { return task_ || cancel_->stopped(); });
  if (!task_) throw Cancelled();
  next_ = number + 1;
  std::vector<WantedFrame>& wants = task_->wants;
  for (; written_ < wants.size() && wants[written_].frame == number; ++written_) {
    wants[written_].write(context, task_->client->format, frame);
  }
  if (written_ < wants.size()) return;
  context.wait();
  for (WantedFrame& want : wants) want.settle();
  task_.reset();
}

}  // namespace reelfeed
