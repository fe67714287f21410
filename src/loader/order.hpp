#pragma once
#include <atomic>
#include <exception>
#include <set>

#include "core/pulse.hpp"
#include "core/span.hpp"
#include "loader/tensor_format.hpp"

namespace reelfeed {

/// A Loader or a Video, as the threads that work for it see it.
class Customer {
 public:
  Customer(const FrameOptions& options, bool for_training)
      : format(options, for_training), strict(options.strict) {}

  /// Keeps the first few different ones.
  void note(const std::string& text);
  std::vector<std::string> notes() const;

  const TensorFormat format;
  const bool strict;
  std::atomic<std::int64_t> nvdec_frames{0};
  std::atomic<std::int64_t> cpu_frames{0};

 private:
  mutable std::mutex mutex_;
  std::set<std::string> notes_;
};

struct Clip {
  std::shared_ptr<const Index> index;
  std::vector<std::int64_t> frames;
  Recipe recipe;

  bool fits(const Clip& other) const {
    return frames.size() == other.frames.size() && recipe.size == other.recipe.size;
  }
};

/// Clips of one length and size on their way into one tensor.
class Order {
 public:
  Order(Tensor tensor, std::vector<Clip> clips);

  std::size_t size() const { return clips_.size(); }
  const Clip& clip(std::size_t slot) const { return clips_[slot]; }
  const Tensor& tensor() const { return tensor_; }
  Planes planes(const TensorFormat& format, std::size_t slot, std::int64_t place) const;

  /// Says that one frame is written, or never will be.
  void settle(std::size_t slot, const std::exception_ptr& failure = nullptr);
  bool is_settled() const { return unsettled_ == 0; }
  /// Until all frames are settled.
  void wait(const Poll& poll);

  // These are for after wait().
  std::exception_ptr failure(std::size_t slot) const { return failures_[slot]; }
  void replace(std::size_t slot, Clip clip);
  Tensor take_tensor() { return std::move(tensor_); }

 private:
  Tensor tensor_;
  std::size_t clip_bytes_;
  std::vector<Clip> clips_;
  std::mutex mutex_;
  std::condition_variable settled_;
  std::atomic<std::size_t> unsettled_;
  std::vector<std::exception_ptr> failures_;
};

/// Waits on `changed` until `ready()`, and calls `poll` now and then without the lock.
template <typename Predicate>
void wait_polling(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                  const Poll& poll, Predicate ready) {
  while (!changed.wait_for(lock, std::chrono::milliseconds(50), ready)) {
    lock.unlock();
    if (poll) poll();
    lock.lock();
  }
}

}  // namespace reelfeed
