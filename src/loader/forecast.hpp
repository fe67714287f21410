#pragma once
#include <thread>

#include "loader/habit.hpp"
#include "loader/team.hpp"

namespace reelfeed {

/// Makes a video's next requests before they come, from its next group of pictures on, so that
/// reading in order keeps several decoders busy. It ends when it has been left for a while.
/// One thread at a time may call it.
class Forecast {
 public:
  struct Plan {
    Habit habit;
    std::int64_t first = 0;  ///< In steps of the habit.
    std::size_t depth = 0;   ///< How many requests are made ahead,
    std::size_t bytes = 0;   ///< and their memory.
  };

  /// Nothing if the video has no further group, or if `room_bytes` holds neither two of its
  /// longest nor all that is left.
  static std::optional<Plan> plan(const Habit& habit, const Index& index, std::size_t frame_bytes,
                                  std::size_t room_bytes, int decoders);

  /// Its requests are like `clip`, but for their frames.
  Forecast(Team& team, std::shared_ptr<Customer> customer, Clip clip, Plan plan,
           Budget::Reservation place);
  Forecast(const Forecast&) = delete;
  Forecast& operator=(const Forecast&) = delete;
  ~Forecast();

  /// The order for the habit's next request, which may still fail; or null if it has none.
  std::shared_ptr<Order> take();
  bool has_ended();

 private:
  void run();
  void make_all(std::vector<WantedFrame>& held);
  /// Whether there is room for another order. If not, none is wanted any more.
  bool wait_for_fewer_than(std::size_t count);

  Team& team_;
  const Errand pattern_;
  const Clip clip_;
  const Plan plan_;
  Budget::Reservation place_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t step_ = 0;  ///< Of the last take().
  Clock::time_point taken_ = Clock::now();
  std::weak_ptr<Order> awaited_;  ///< While the caller holds that, they have not left.
  std::deque<std::shared_ptr<Order>> orders_;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace reelfeed
