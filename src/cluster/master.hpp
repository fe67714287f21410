#pragma once
#include "cluster/backoff.hpp"
#include "cluster/messages.hpp"
#include "cluster/transport.hpp"
#include "run/job.hpp"

namespace reelfeed {

/// Rank 0: hands the dispatcher's tasks to the ranks that ask, and watches their leases.
class Master {
 public:
  explicit Master(Transport& transport) : transport_(transport), ranks_(transport.size()) {}

  /// Runs the job. However it ends, the workers have been told to stop and given time to do so.
  RunReport run(const MakeSettings& make_settings, const RunObserver& observer);

  /// Whether every worker has sent its Bye, so that MPI can be finalised.
  bool all_left() const;
  bool has_left(int rank) const { return ranks_[rank].left; }

 private:
  struct Rank {
    std::optional<Hello> hello;
    bool set_up = false;
    bool ready = false;
    bool silent = false;  ///< Its leases expired, and it has sent nothing since.
    bool left = false;
    int wants = 0;
    std::int64_t frames = 0;
    Clock::time_point heard = Clock::now();
  };

  void assemble(const Settings& settings, Job& job, const RunObserver& observer);
  void send_setups(Setup setup);
  void serve(Job& job, const RunObserver& observer);
  void receive(Dispatcher& dispatcher, int rank, Message message);
  void hand_out(Dispatcher& dispatcher);
  void watch_leases(Dispatcher& dispatcher);
  void dismiss();
  /// Handles what has arrived or, if nothing has, sleeps a moment.
  template <typename Handle>
  void listen(Handle handle);
  std::span<Rank> workers() { return std::span(ranks_).subspan(1); }

  Transport& transport_;
  std::vector<Rank> ranks_;
  Statistics statistics_;
  Backoff backoff_;
  std::string digest_;
  Clock::time_point watched_ = Clock::now();
  double lease_seconds_ = 0;
  bool dismissed_ = false;
};

}  // namespace reelfeed
