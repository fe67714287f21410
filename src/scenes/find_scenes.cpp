#include "scenes/find_scenes.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "plan/spans.hpp"
#include "scenes/cut_detector.hpp"
#include "scenes/lengths.hpp"
#include "scenes/small_frames.hpp"

namespace reelfeed {
namespace {

/// The signatures of one task that the caller has not taken yet.
struct ScanResult {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Signature> signatures;
  bool ended = false;
  std::exception_ptr failure;
};

/// The frames from `first` on that make one task, which ends at a random access point.
std::vector<std::int64_t> frames_of_task(const Index& index, std::int64_t first) {
  const auto least = first + static_cast<std::int64_t>(frames_per_scan_task(*index.stream));
  const auto next = std::ranges::lower_bound(index.starts, least, {}, &RandomAccessPoint::frame);
  std::vector<std::int64_t> frames((next == index.starts.end() ? index.frames() : next->frame) -
                                   first);
  std::iota(frames.begin(), frames.end(), first);
  return frames;
}

DecodeTask scan_task(const Index& index, std::span<const std::int64_t> frames,
                     const std::shared_ptr<ScanResult>& result) {
  DecodeTask task;
  task.stream = index.stream;
  task.cost = static_cast<double>(std::ssize(frames) * index.stream->format.size.area());
  task.run = [result, spans = make_spans(index, frames)](SpanDecoder& decoder) {
    const Recipe recipe = small_frame_recipe(*spans.front().stream);
    decoder.allow_rough_frames();
    for (const Span& span : spans) {
      decoder.decode(span, [&](const Frame& frame, std::size_t /*place*/) {
        const Signature signature = signature_of(decoder.context(), frame, recipe);
        const std::lock_guard lock(result->mutex);
        result->signatures.push_back(signature);
      });
    }
  };
  task.end = [result](const std::exception_ptr& failure) {
    const std::lock_guard lock(result->mutex);
    result->ended = true;
    result->failure = failure;
    result->changed.notify_one();
  };
  return task;
}

/// Waits a moment, and passes on what the task has made. Returns whether it has ended.
bool drain(ScanResult& result, CutDetector& detector) {
  std::unique_lock lock(result.mutex);
  const bool ended =
      result.changed.wait_for(lock, std::chrono::milliseconds(50), [&] { return result.ended; });
  if (result.failure) std::rethrow_exception(result.failure);
  const std::vector<Signature> signatures = std::exchange(result.signatures, {});
  lock.unlock();
  for (const Signature& signature : signatures) detector.add(signature);
  return ended;
}

}  // namespace

std::vector<Scene> find_scenes(Client& client, const Index& index, const SceneOptions& options,
                               const Poll& poll) {
  validate(options, false);
  const Scene whole(0, index.frames());
  CutDetector detector(rate_of(index, whole));
  const auto cancel = std::make_shared<CancelToken>();
  std::deque<std::shared_ptr<ScanResult>> running;
  try {
    for (std::int64_t next = 0; next < index.frames() || !running.empty();) {
      while (next < index.frames() && std::ssize(running) < client.width(index.stream.get())) {
        const std::vector<std::int64_t> frames = frames_of_task(index, next);
        next += std::ssize(frames);
        DecodeTask task =
            scan_task(index, frames, running.emplace_back(std::make_shared<ScanResult>()));
        task.cancel = cancel;
        // With fewer tasks than cores, libavcodec's threads use the spare cores.
        task.codec_threads = static_cast<int>(
            std::clamp<std::int64_t>(client.cores() * std::ssize(frames) / index.frames(), 1, 16));
        client.submit({std::move(task)});
      }
      if (drain(*running.front(), detector)) running.pop_front();
      if (poll) poll();
    }
  } catch (...) {
    cancel->stop();
    throw;
  }
  std::vector<Scene> scenes = divide(index, whole, detector.finish(), options);
  std::erase_if(scenes, [&](Scene scene) { return is_too_short(index, scene, options); });
  return scenes;
}

}  // namespace reelfeed
