#include "audio/audio_store.hpp"

#include <fmt/core.h>

#include <exception>

#include "audio/audio_cache.hpp"

namespace reelfeed {
namespace {

/// About 40 hours of AAC.
constexpr std::size_t kAudioIndexBudget = 256 << 20;
constexpr std::size_t kBytesPerAudioIndex = 512;

}  // namespace

std::shared_ptr<const AudioIndex> AudioIndexStore::get(const Index& video, int number,
                                                       CancelToken& cancel) {
  const Extent& extent = video.stream->extent;
  const std::string key =
      fmt::format("{}\n{} {} {} {} {}", video.stream->path, extent.offset, extent.version.size,
                  extent.version.modified_ns, extent.version.inode, number);
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Slot> slot = touch(key, 0);
  cancel.wait(made_, lock, [&] { return !slot->making; });
  if (slot->index) return slot->index;
  slot->making = true;
  lock.unlock();
  std::shared_ptr<const AudioIndex> index;
  std::exception_ptr failure;
  try {
    index = std::make_shared<const AudioIndex>(
        cache_.empty() ? index_audio(video, number, cancel)
                       : cached_audio_index(cache_, video, number, cancel));
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  slot->making = false;
  slot->index = index;
  made_.notify_all();
  if (failure) std::rethrow_exception(failure);
  touch(key, index->memory_bytes())->index = index;
  return index;
}

std::shared_ptr<AudioIndexStore::Slot> AudioIndexStore::touch(const std::string& key,
                                                              std::size_t bytes) {
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    kept_.splice(kept_.begin(), kept_, found->second);
  } else {
    kept_.push_front({key, std::make_shared<Slot>()});
    by_key_[kept_.front().key] = kept_.begin();
    bytes += kBytesPerAudioIndex + key.size();
  }
  kept_.front().bytes += bytes;
  bytes_ += bytes;
  while (bytes_ > kAudioIndexBudget && kept_.size() > 1) {
    bytes_ -= kept_.back().bytes;
    by_key_.erase(kept_.back().key);
    kept_.pop_back();
  }
  return kept_.front().slot;
}

}  // namespace reelfeed
