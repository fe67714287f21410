#pragma once
#include <atomic>
#include <exception>
#include <span>

#include "batch/network_wait.hpp"
#include "batch/tensor_format.hpp"
#include "core/cancel_token.hpp"
#include "core/span.hpp"
#include "core/trace.hpp"
#include "plan/clip_sound.hpp"
#include "runtime/client.hpp"

namespace reelfeed {

/// The runtime Client of a Loader or a Video, with the format of its tensors and its counters.
class TensorClient : public Client {
 public:
  /// Throws UsageError or DeviceError.
  TensorClient(const FrameOptions& options, bool for_training)
      : TensorClient(TensorFormat(options, for_training), DecodeOptions(options, false)) {}

  /// The number of the GPU that its tensors are on, or Tensor::kHost.
  int ordinal() const { return device().info().ordinal; }

  const TensorFormat format;
  NetworkWait network_wait;
  std::atomic<std::int64_t> nvdec_frames{0};
  std::atomic<std::int64_t> cpu_frames{0};

 private:
  TensorClient(TensorFormat checked, const DecodeOptions& options)
      : Client(options), format(std::move(checked)) {}
};

struct Clip {
  std::shared_ptr<const Index> index;
  std::vector<std::int64_t> frames;
  Recipe recipe;
  ClipSound sound{};

  bool fits(const Clip& other) const {
    return frames.size() == other.frames.size() && recipe.size == other.recipe.size;
  }
};

/// The part of a tensor's memory that holds one clip. It has the shape of a clip of this length and
/// size, and a smaller clip lies at its start in each axis.
struct ClipRegion {
  std::size_t offset = 0;
  std::int64_t frames = 0;
  Size size{};
};

/// Clips that are being decoded into the memory of one tensor. A slot is a clip's index.
class PendingBatch {
 public:
  PendingBatch(Tensor tensor, std::vector<Clip> clips, std::vector<ClipRegion> regions);
  /// For clips of one length and size that fill the tensor.
  PendingBatch(Tensor tensor, std::vector<Clip> clips);

  std::size_t size() const { return clips_.size(); }
  const Clip& clip(std::size_t slot) const { return clips_[slot]; }
  std::span<const Clip> clips() const { return clips_; }
  const Tensor& tensor() const { return tensor_; }
  Planes planes(const TensorFormat& format, std::size_t slot, std::int64_t place) const;

  /// Records that one frame of a clip has been written or, given `failure`, never will be.
  void settle(std::size_t slot, const std::exception_ptr& failure = nullptr);
  /// Makes it wait for this many more calls of settle(), for work other than frames.
  void expect(std::size_t count) { unsettled_ += count; }
  bool is_settled() const { return unsettled_ == 0; }
  /// Whether it has been settled for at least half as long as it took to fill.
  bool is_early();
  /// Waits until all frames are settled.
  void wait(const Poll& poll);

  // Call these only after wait() has returned.
  std::exception_ptr failure(std::size_t slot) const { return failures_[slot]; }
  void replace(std::size_t slot, Clip clip);
  Tensor take_tensor() { return std::move(tensor_); }

  // A picture that several batches want counts for the first of them.
  std::atomic<std::int64_t> pictures{0};          ///< Each was written to one or more frames.
  std::atomic<std::int64_t> decoded_pictures{0};  ///< Those, and all that they were predicted from.

 private:
  Tensor tensor_;
  std::vector<Clip> clips_;
  std::vector<ClipRegion> regions_;
  std::mutex mutex_;
  std::condition_variable settled_;
  std::atomic<std::size_t> unsettled_;
  Clock::time_point made_at_ = Clock::now();
  Clock::time_point settled_at_ = made_at_;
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
