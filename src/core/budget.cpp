#include "core/budget.hpp"

namespace reelfeed {

Budget::Reservation Budget::reserve(std::size_t amount, const CancelToken& cancel) {
  std::unique_lock lock(mutex_);
  cancel.wait(released_, lock, [&] { return fits(amount); });
  held_ += amount;
  return {*this, amount};
}

std::optional<Budget::Reservation> Budget::try_reserve(std::size_t amount) {
  const std::lock_guard lock(mutex_);
  if (!fits(amount)) return std::nullopt;
  held_ += amount;
  return Reservation(*this, amount);
}

void Budget::release(std::size_t amount) {
  const std::lock_guard lock(mutex_);
  held_ -= amount;
  released_.notify_all();
}

}  // namespace reelfeed
