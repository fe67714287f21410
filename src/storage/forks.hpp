// A forked child has its parent's memory, but none of its other threads.
#pragma once
#include <atomic>
#include <cstdint>
#include <memory>

namespace reelfeed {

/// A number that differs between a process and all that it was forked from.
std::uint64_t process_generation();

/// Tells whether this process has forked since the watch was made, or was then doing so.
class ForkWatch {
 public:
  ForkWatch();
  bool forked() const;

 private:
  std::uint64_t ended_;
};

/// An object with threads, made on first use in each process. A child abandons its parent's, whose
/// locks may be held for ever.
template <typename T>
class RemadeAfterFork {
 public:
  RemadeAfterFork() = default;
  RemadeAfterFork(const RemadeAfterFork&) = delete;
  RemadeAfterFork& operator=(const RemadeAfterFork&) = delete;
  ~RemadeAfterFork() {
    if (ours(entry_)) delete entry_.load();
  }

  template <typename Make>
  T& get(Make make) {
    Entry* entry = entry_;
    if (ours(entry)) return entry->object;
    std::unique_ptr<Entry> fresh(new Entry{process_generation(), make()});
    return entry_.compare_exchange_strong(entry, fresh.get()) ? fresh.release()->object
                                                              : entry->object;
  }

 private:
  struct Entry {
    std::uint64_t generation;
    T object;
  };

  static bool ours(const Entry* entry) {
    return entry && entry->generation == process_generation();
  }

  std::atomic<Entry*> entry_{nullptr};
};

}  // namespace reelfeed
