#include "batch/pending_batch.hpp"

namespace reelfeed {

PendingBatch::PendingBatch(Tensor tensor, std::vector<Clip> clips)
    : tensor_(std::move(tensor)),
      clip_bytes_(tensor_.bytes() / clips.size()),
      clips_(std::move(clips)),
      unsettled_(clips_.size() * clips_[0].frames.size()),
      failures_(clips_.size()) {}

Planes PendingBatch::planes(const TensorFormat& format, std::size_t slot,
                            std::int64_t place) const {
  const Clip& clip = clips_[slot];
  return format.planes(tensor_.data() + slot * clip_bytes_, std::ssize(clip.frames),
                       clip.recipe.size, place);
}

void PendingBatch::settle(std::size_t slot, const std::exception_ptr& failure) {
  const std::lock_guard lock(mutex_);
  if (!failures_[slot]) failures_[slot] = failure;
  if (--unsettled_ == 0) settled_.notify_all();
}

void PendingBatch::wait(const Poll& poll) {
  std::unique_lock lock(mutex_);
  wait_polling(settled_, lock, poll, [&] { return is_settled(); });
}

void PendingBatch::replace(std::size_t slot, Clip clip) {
  const std::lock_guard lock(mutex_);
  failures_[slot] = nullptr;
  unsettled_ += clip.frames.size();
  clips_[slot] = std::move(clip);
}

}  // namespace reelfeed
