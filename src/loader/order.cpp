#include "loader/order.hpp"

namespace reelfeed {

void Customer::note(const std::string& text) {
  constexpr std::size_t kMostNotes = 32;
  const std::lock_guard lock(mutex_);
  if (notes_.size() < kMostNotes) notes_.insert(text);
}

std::vector<std::string> Customer::notes() const {
  const std::lock_guard lock(mutex_);
  return {notes_.begin(), notes_.end()};
}

Order::Order(Tensor tensor, std::vector<Clip> clips)
    : tensor_(std::move(tensor)),
      clip_bytes_(tensor_.bytes() / clips.size()),
      clips_(std::move(clips)),
      unsettled_(clips_.size() * clips_[0].frames.size()),
      failures_(clips_.size()) {}

Planes Order::planes(const TensorFormat& format, std::size_t slot, std::int64_t place) const {
  const Clip& clip = clips_[slot];
  return format.planes(tensor_.data() + slot * clip_bytes_, std::ssize(clip.frames),
                       clip.recipe.size, place);
}

void Order::settle(std::size_t slot, const std::exception_ptr& failure) {
  const std::lock_guard lock(mutex_);
  if (!failures_[slot]) failures_[slot] = failure;
  if (--unsettled_ == 0) settled_.notify_all();
}

void Order::wait(const Poll& poll) {
  std::unique_lock lock(mutex_);
  wait_polling(settled_, lock, poll, [&] { return is_settled(); });
}

void Order::replace(std::size_t slot, Clip clip) {
  const std::lock_guard lock(mutex_);
  failures_[slot] = nullptr;
  unsettled_ += clip.frames.size();
  clips_[slot] = std::move(clip);
}

}  // namespace reelfeed
