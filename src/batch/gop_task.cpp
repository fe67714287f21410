#include "batch/gop_task.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/picture_count.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"
#include "plan/spans.hpp"
#include "reelfeed/wait_scope.hpp"
#include "storage/remote_packets.hpp"

namespace reelfeed {
namespace {

std::vector<std::int64_t> frames_of(std::span<const WantedFrame> wants) {
  std::vector<std::int64_t> frames;
  for (const WantedFrame& want : wants) {
    if (frames.empty() || frames.back() != want.frame) frames.push_back(want.frame);
  }
  return frames;
}

class GopPass {
 public:
  GopPass(const GopTask& task, SpanDecoder& decoder)
      : task_(task), decoder_(decoder), context_(decoder.context()) {}

  /// Decodes the frames, and settles and removes the entries of `wants` that were written. If it
  /// throws, the others stay in `wants`.
  void pass(std::vector<WantedFrame>& wants) {
    try {
      decode(wants);
    } catch (const InputError&) {
      confirm(wants);
      std::erase_if(wants, [](const WantedFrame& want) { return !want.pending; });
      throw;
    }
    confirm(wants);
    wants.clear();
  }

 private:
  void decode(std::vector<WantedFrame>& wants) {
    TensorClient& client = *task_.client;
    for (const Span& span : make_spans(*task_.index, frames_of(wants))) {
      std::int64_t counted = pictures_decoded_by_thread;
      decoder_.decode(span, [&](const Frame& frame, std::size_t i) {
        const std::size_t before = written_;
        for (; written_ < wants.size() && wants[written_].frame == span.frames[i]; ++written_) {
          wants[written_].write(context_, client.format, frame);
        }
        (decoder_.route().on_device ? client.nvdec_frames : client.cpu_frames) += written_ - before;
        const std::int64_t decoded = pictures_decoded_by_thread;
        PendingBatch& batch = *wants[before].pending;
        batch.decoded_pictures +=
            span.images.empty() ? decoded - std::exchange(counted, decoded) : 1;
        ++batch.pictures;
        // A batch whose frames are all written need not wait for the rest of this task.
        if (written_ < wants.size() && wants[written_].pending.get() != &batch) confirm(wants);
      });
    }
  }

  void confirm(std::vector<WantedFrame>& wants) {
    if (confirmed_ < written_) context_.wait();
    while (confirmed_ < written_) wants[confirmed_++].settle();
  }

  const GopTask& task_;
  SpanDecoder decoder_;  ///< A copy, so that a fallback to the CPU lasts for this pass alone.
  WorkerContext& context_;
  std::size_t written_ = 0;
  std::size_t confirmed_ = 0;
};

void fail_all(std::vector<WantedFrame>& wants, const std::exception_ptr& failure) {
  for (WantedFrame& want : wants) {
    if (want.pending) want.settle(failure);
  }
}

void retry_each_clip(GopTask& task, SpanDecoder& decoder) {
  std::map<std::pair<PendingBatch*, std::size_t>, std::vector<WantedFrame>> clips;
  for (const WantedFrame& want : task.wants) clips[{want.pending.get(), want.slot}].push_back(want);
  task.wants.clear();
  for (auto& [clip, wants] : clips) {
    try {
      GopPass(task, decoder).pass(wants);
    } catch (...) {
      decoder.context().drain();
      fail_all(wants, std::current_exception());
    }
  }
}

DecodeTask to_decode_task(const std::shared_ptr<GopTask>& task) {
  return {.cancel = task->cancel,
          .run =
              [task](SpanDecoder& decoder) {
                try {
                  GopPass(*task, decoder).pass(task->wants);
                } catch (const InputError&) {
                  retry_each_clip(*task, decoder);
                }
              },
          .end = [task](const std::exception_ptr& failure) { fail_all(task->wants, failure); },
          .stream = task->index->stream,
          .codec_threads = task->threads,
          .cost = task->cost(),
          .sparse = task->sparse};
}

/// Starts to fetch a remote task's packets. If they have not come yet, it takes the task and gives
/// it to the pool only once they have, so that it holds no decoder meanwhile.
bool awaits_packets(const std::shared_ptr<GopTask>& task, Priority priority) {
  if (!is_url(task->index->stream->path)) return false;
  task->packets = fetch_spans(make_spans(*task->index, frames_of(task->wants)));
  if (!task->packets || task->packets->is_over()) return false;
  post_network_step([task, priority] {
    try {
      const WaitScope scope([&] { task->cancel->check(); });
      task->client->network_wait.during([&] { task->packets->wait(); });
      task->client->submit({to_decode_task(task)}, priority);
    } catch (...) {
      fail_all(task->wants, std::current_exception());
    }
  });
  return true;
}

}  // namespace

std::int64_t start_frame(const Index& index, std::int64_t frame) {
  return std::prev(std::ranges::upper_bound(index.starts, frame, {}, &RandomAccessPoint::frame))
      ->frame;
}

void WantedFrame::write(WorkerContext& context, const TensorFormat& format,
                        const Frame& decoded) const {
  const Clip& clip = pending->clip(slot);
  try {
    context.to_planes(decoded, clip.recipe, pending->planes(format, slot, place));
  } catch (const UsageError& error) {  // An operation does not fit a frame of another size.
    throw InputError(clip.index->stream->path,
                     "frame " + std::to_string(frame) + ": " + error.what());
  }
}

void WantedFrame::settle(const std::exception_ptr& failure) {
  std::exchange(pending, nullptr)->settle(slot, failure);
}

double GopTask::cost() const {
  return static_cast<double>(frames() * index->stream->format.size.area());
}

std::int64_t GopTask::start() const { return start_frame(*index, wants.front().frame); }

std::vector<WantedFrame> wants_of(const std::shared_ptr<PendingBatch>& pending, std::size_t slot) {
  std::vector<WantedFrame> wants;
  for (const std::int64_t frame : pending->clip(slot).frames) {
    wants.push_back({frame, pending, slot, std::ssize(wants)});
  }
  return wants;
}

std::vector<GopTask> make_gop_tasks(const GopTask& pattern, std::vector<WantedFrame> wants,
                                    int workers) {
  const std::int64_t least = std::min(std::ssize(wants) / (2 * workers), kFramesPerGopTask);
  std::vector<std::vector<WantedFrame>> videos;
  std::map<const Index*, std::size_t> places;
  for (WantedFrame& want : wants) {
    const auto [found, added] =
        places.try_emplace(want.pending->clip(want.slot).index.get(), videos.size());
    if (added) videos.emplace_back();
    videos[found->second].push_back(std::move(want));
  }
  std::vector<GopTask> tasks;
  for (std::vector<WantedFrame>& video : videos) {
    std::ranges::stable_sort(video, {}, &WantedFrame::frame);
    const auto index = video[0].pending->clip(video[0].slot).index;
    const std::size_t first = tasks.size();
    for (WantedFrame& want : video) {
      const std::int64_t start = start_frame(*index, want.frame);
      const GopTask* last = tasks.size() > first ? &tasks.back() : nullptr;
      if (!last || (start > last->wants.back().frame && start - last->start() >= least)) {
        tasks.push_back(pattern);
        tasks.back().index = index;
      }
      tasks.back().wants.push_back(std::move(want));
    }
  }
  return tasks;
}

void submit(std::vector<GopTask> tasks, Priority priority) {
  if (tasks.empty()) return;
  const std::shared_ptr<TensorClient> client = tasks.front().client;
  std::vector<DecodeTask> decode_tasks;
  decode_tasks.reserve(tasks.size());
  for (GopTask& task : tasks) {
    const auto shared = std::make_shared<GopTask>(std::move(task));
    if (!awaits_packets(shared, priority)) decode_tasks.push_back(to_decode_task(shared));
  }
  client->submit(std::move(decode_tasks), priority);
}

}  // namespace reelfeed
