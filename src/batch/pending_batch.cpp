#include "batch/pending_batch.hpp"

namespace reelfeed {

PendingBatch::PendingBatch(Tensor tensor, std::vector<Clip> clips, std::vector<ClipRegion> regions)
    : tensor_(std::move(tensor)),
      clips_(std::move(clips)),
      regions_(std::move(regions)),
      unsettled_(0) {
  failures_.resize(clips_.size());
  for (const Clip& clip : clips_) unsettled_ += clip.frames.size();
}

PendingBatch::PendingBatch(Tensor tensor, std::vector<Clip> clips)
    : PendingBatch(std::move(tensor), std::move(clips), {}) {
  const std::size_t bytes = tensor_.bytes() / clips_.size();
  for (const Clip& clip : clips_)
    regions_.push_back({regions_.size() * bytes, std::ssize(clip.frames), clip.recipe.size});
}

Planes PendingBatch::planes(const TensorFormat& format, std::size_t slot,
                            std::int64_t place) const {
  const ClipRegion& region = regions_[slot];
  return format.planes(tensor_.data() + region.offset, region.frames, region.size, place);
}

void PendingBatch::settle(std::size_t slot, const std::exception_ptr& failure) {
  const std::lock_guard lock(mutex_);
  if (!failures_[slot]) failures_[slot] = failure;
  if (--unsettled_ > 0) return;
  settled_at_ = Clock::now();
  settled_.notify_all();
}

bool PendingBatch::is_early() {
  const std::lock_guard lock(mutex_);
  return is_settled() && 2 * (Clock::now() - settled_at_) > settled_at_ - made_at_;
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
