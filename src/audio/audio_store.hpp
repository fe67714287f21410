#pragma once
#include <condition_variable>
#include <cstddef>
#include <filesystem>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "audio/audio_index.hpp"

namespace reelfeed {

/// Audio indexes, each made when it is first wanted, and kept in memory within a budget. Any thread
/// may call it.
class AudioIndexStore {
 public:
  /// `cache` is a folder that keeps them for later runs, or empty.
  explicit AudioIndexStore(std::filesystem::path cache) : cache_(std::move(cache)) {}

  /// Makes the index on this thread, unless another is making it already. Throws as index_audio()
  /// does. A failure is forgotten.
  std::shared_ptr<const AudioIndex> get(const Index& video, int number, CancelToken& cancel);

 private:
  struct Slot {
    bool making = false;
    std::shared_ptr<const AudioIndex> index;
  };
  struct Kept {
    std::string key;
    std::shared_ptr<Slot> slot;
    std::size_t bytes = 0;
  };

  /// Marks the entry as used last, makes it if need be, and counts `bytes` more for it. The caller
  /// holds the lock.
  std::shared_ptr<Slot> touch(const std::string& key, std::size_t bytes);

  std::filesystem::path cache_;
  std::mutex mutex_;
  std::condition_variable made_;
  std::list<Kept> kept_;  ///< Most recently used first.
  std::unordered_map<std::string_view, std::list<Kept>::iterator> by_key_;
  std::size_t bytes_ = 0;
};

}  // namespace reelfeed
