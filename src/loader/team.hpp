#pragma once
#include <deque>
#include <future>

#include "core/budget.hpp"
#include "loader/errand.hpp"
#include "loader/vigil.hpp"

namespace reelfeed {

/// The threads that decode for all Loaders and Videos of one device: one for each NVDEC session,
/// one for each core, and spare ones that take a backlog from NVDEC. They start when there is work
/// and end when there has been none for a while. Any thread may call it.
class Team {
 public:
  /// This process's team for the options. It is never destroyed. Throws UsageError or DeviceError.
  static Team& of(const FrameOptions& options, Customer& customer);

  Team(std::unique_ptr<Backend> backend, DecoderChoice decoder, int cores);

  Backend& backend() const { return *backend_; }
  int device() const { return backend_->info().ordinal; }
  int engines() const { return engines_; }
  int cores() const { return cores_.limit; }
  /// How many errands, `like` one if that is given, it takes to keep it busy, counting those that
  /// must be waiting.
  int width(const Errand* like = nullptr) const;

  /// Each Cursor holds a thread, a file and a decoder of its own, so their number is limited.
  std::optional<Budget::Reservation> admit_cursor() { return cursors_.try_reserve(1); }

  /// A Forecast is a bet, so there are few, and only when the decoders have nothing else to do.
  std::optional<Budget::Reservation> admit_forecast();

  /// Tells the vigil of a new Video, and how busy the machine is.
  void note_opening();
  Vigil& vigil() { return vigil_; }

  /// Whether NVDEC gets this stream. Throws DeviceError if it must, but cannot.
  bool suits_nvdec(Customer& customer, const Stream& stream) const;

  /// Errands are started in the order given, and `urgent` ones before all that wait. Those that
  /// cannot be started are settled with the cause.
  void submit(std::vector<Errand> errands, bool urgent = false);
  /// Runs a step on one of the cores, before any errand that waits. It must not throw.
  void post(std::function<void()> chore);
  /// Does `work`, which must not throw, on this thread. An exit stops the pulse and waits for it.
  void watch(Pulse& pulse, const std::function<void()>& work);
  /// Stops the pulse, and waits until no errand with it is left.
  void cancel(Pulse& pulse);

 private:
  struct Group {
    int limit = 0;
    int threads = 0;
    int idle = 0;
    std::deque<Errand> errands{};
    /// Of the idle threads that have not been woken. The last is woken first: its caches are warm,
    /// and under a light load the others can end.
    std::vector<std::condition_variable*> sleepers{};
    std::atomic<std::condition_variable*> watcher{};  ///< The one of them that keeps a vigil.
    double seconds = 0;                               ///< Spent on recent errands, and their cost.
    double cost = 0;
  };

  void rouse(Group& group, std::size_t work);
  void work(Group& group);
  bool sleep(Group& group, std::condition_variable& wake, std::unique_lock<std::mutex>& lock);
  bool step(Group& group, Pool<Lane>::Lease& lane, std::unique_lock<std::mutex>& lock);
  bool has_mixed_backlog() const;
  bool may_overflow(const Errand& errand) const;
  std::deque<Errand>::iterator find_overflow();
  /// Ends the work for good, as CUDA must not shut down under it.
  void quit();

  std::unique_ptr<Backend> backend_;
  DecoderChoice decoder_;
  int engines_;       ///< That it uses.
  int usable_cores_;  ///< The user may have asked for more threads.
  Vigil vigil_;
  Budget cursors_{16};
  Budget forecasts_{2};
  std::mutex mutex_;
  bool quitting_ = false;
  Group sessions_;
  Group cores_;
  Group spares_;  ///< They have no errands of their own, and give way to all other threads.
  std::deque<std::function<void()>> chores_;
  std::multiset<Pulse*> running_;
  std::condition_variable ended_;
};

/// Does `step(pulse)` on one of the team's cores, and waits for it.
template <typename Step>
auto await_chore(Team& team, const Poll& poll, Step step) {
  const auto pulse = std::make_shared<Pulse>();
  const auto task = std::make_shared<std::packaged_task<decltype(step(*pulse))()>>(
      [pulse, step = std::move(step)] { return step(*pulse); });
  auto result = task->get_future();
  team.post([task] { (*task)(); });
  team.vigil().keep(
      [&] { return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
  try {
    while (result.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
      if (poll) poll();
    }
  } catch (...) {
    pulse->stop();
    throw;
  }
  return result.get();
}

}  // namespace reelfeed
