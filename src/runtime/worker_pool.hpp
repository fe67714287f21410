#pragma once
#include <array>
#include <condition_variable>
#include <deque>
#include <set>

#include "core/trace.hpp"
#include "runtime/decode_task.hpp"

namespace reelfeed {

/// The threads that decode for all clients of one device. They start when there is work, and end
/// when there has been none for a while. Any thread may call it.
///
/// A task runs in one of three kinds of slot: an NVDEC session, a core, or a spare core, which
/// takes a task from NVDEC's queue at a low priority. It waits while its client has used up its
/// quota, or while the slots that the clients share are all taken.
class WorkerPool {
 public:
  /// While one session's thread handles a frame, another keeps its engine busy.
  static constexpr int kSessionsPerEngine = 2;

  enum Slot { kSession, kCore, kSpare };

  /// How many slots of each kind one client may use. The pool's lock guards it.
  class Quota {
   public:
    /// With `may_block`, its tasks do not count against the slots that the clients share.
    Quota(int sessions, int cores, int spares, bool may_block)
        : usage_{{{sessions}, {cores}, {spares}}}, may_block_(may_block) {}

    // These two never change, so they need no lock.
    int spares() const { return usage_[kSpare].limit; }
    bool may_block() const { return may_block_; }

   private:
    friend WorkerPool;
    struct Usage {
      int limit = 0;
      int running = 0;
      double seconds = 0;  ///< Decaying sums of the time and the cost of recent tasks.
      double cost = 0;
    };

    /// How many times longer a spare core takes than a session.
    double slowdown() const;

    std::array<Usage, 3> usage_;
    bool may_block_;
    bool is_ahead_ = false;
  };

  /// A task that has been routed.
  struct Entry {
    DecodeTask task;
    std::shared_ptr<Client> client;
    Quota* quota;  ///< The client's.
    Route route;
    int spares = 0;  ///< A spare core may take it while fewer than this many are in use.
    bool urgent = false;
    Clock::time_point due{};
  };

  /// This process's pool for the device. It is never destroyed.
  static WorkerPool& of(Device& device);
  /// Ends the idle threads of all pools, and frees what their devices keep for later.
  static void release_idle();

  explicit WorkerPool(Device& device);

  /// The number of cores in this process's share of the machine.
  int cores() const { return cores_; }
  /// Whether at most one of the shared slots is in use, and no task waits for NVDEC.
  bool is_nearly_idle();

  void submit(std::vector<Entry> entries, Priority priority);
  /// As in Client.
  void set_ahead(Quota& quota, bool ahead);
  /// Stops the token, ends its queued tasks, and waits a few seconds for its running ones.
  void cancel(CancelToken& cancel);
  /// Runs `work`, which must not throw, on this thread. If the process exits meanwhile, the pool
  /// stops the token and waits for `work`.
  void watch(CancelToken& cancel, const std::function<void()>& work);

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Queue = std::deque<Entry>;

  struct Thread {
    explicit Thread(Slot serves) : kind(serves), slot(serves) {}

    const Slot kind;  ///< Of the slots that it serves when it is idle.
    Slot slot;        ///< Of its task.
    std::optional<Entry> entry;
    bool dismissed = false;
    std::condition_variable wake;
  };

  /// Starts all tasks that can start.
  void schedule(Lock& lock);
  Queue& queue_for(Slot slot) { return slot == kCore ? core_queue_ : session_queue_; }
  Queue::iterator find_next(Slot slot);
  bool yields_to_sessions(const Entry& entry) const;
  Queue::iterator find_overflow();
  /// Moves the entry to a thread. Throws std::system_error if none can be started.
  void start(Slot slot, Entry& entry);
  void work(Thread& self);
  void account(Slot slot, const Entry& entry, double seconds);
  bool has_mixed_backlog() const;
  /// Stops all work when the process exits, as CUDA must not shut down while it is in use.
  void quit();

  Device& device_;
  const int cores_;
  std::mutex mutex_;
  bool quitting_ = false;
  int sessions_;
  Queue session_queue_;
  Queue core_queue_;
  std::array<int, 3> shared_in_use_{};
  int shared_without_stream_ = 0;  ///< Those of the cores in use that decode no video.
  /// The thread that became idle last is used first: its caches are warm, and under a light load
  /// the others can time out.
  std::array<std::vector<Thread*>, 3> idle_;
  int leaving_ = 0;  ///< Dismissed threads that still hold their contexts.
  std::multiset<CancelToken*> running_;
  std::condition_variable ended_;
};

}  // namespace reelfeed
