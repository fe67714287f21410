#pragma once
#include <thread>

#include "loader/team.hpp"

namespace reelfeed {

/// Decoding this many unwanted frames is cheaper than starting anew at a key frame.
inline constexpr std::int64_t kCursorSlack = 4;

/// A decoder that stays where it is between requests, for a video that is read in small steps.
/// Without it, each would start again at a key frame. It ends when it has been left for a while.
class Cursor {
 public:
  /// Starts on the errand, and goes on from there.
  Cursor(Team& team, Errand first, Budget::Reservation place);
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor();

  /// Takes the errand if going on to it is no more work than starting anew.
  bool offer(Errand& errand);

 private:
  void run(const Errand& pattern, std::int64_t first);
  void serve(Lane& lane, const Frame& frame, std::int64_t number);

  Team& team_;
  Budget::Reservation place_;
  Pulse pulse_;
  std::mutex mutex_;
  std::condition_variable offered_;
  std::optional<Errand> errand_;
  std::size_t written_ = 0;
  std::int64_t next_;  ///< The first frame that it can still give,
  std::int64_t end_;   ///< and the first that it cannot.
  std::thread thread_;
};

}  // namespace reelfeed
