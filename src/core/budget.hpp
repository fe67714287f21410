#pragma once
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <optional>
#include <utility>

#include "core/cancel_token.hpp"

namespace reelfeed {

/// A limited amount of something (bytes, decoder sessions) that threads reserve and give back.
///
/// A request for more than the whole budget is granted when nothing else is held, so that a small
/// budget makes a run serial, never stuck.
class Budget {
 public:
  /// Gives its amount back when it ends. The budget outlives its reservations.
  class [[nodiscard]] Reservation {
   public:
    Reservation() = default;
    Reservation(Reservation&& other) noexcept { *this = std::move(other); }
    Reservation& operator=(Reservation&& other) noexcept {
      std::swap(budget_, other.budget_);
      std::swap(amount_, other.amount_);
      return *this;
    }
    ~Reservation() {
      if (budget_) budget_->release(amount_);
    }

   private:
    friend Budget;
    Reservation(Budget& budget, std::size_t amount) : budget_(&budget), amount_(amount) {}

    Budget* budget_ = nullptr;
    std::size_t amount_ = 0;
  };

  explicit Budget(std::size_t limit) : limit_(limit) {}

  Reservation reserve(std::size_t amount, const CancelToken& cancel);
  std::optional<Reservation> try_reserve(std::size_t amount);

 private:
  bool fits(std::size_t amount) const { return held_ == 0 || held_ + amount <= limit_; }
  void release(std::size_t amount);

  std::size_t limit_;
  std::size_t held_ = 0;
  std::mutex mutex_;
  std::condition_variable released_;
};

}  // namespace reelfeed
