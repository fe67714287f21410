#pragma once
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "core/cancel_token.hpp"

namespace reelfeed {

/// Makes threads wait for encoder sessions, of which a GeForce card allows only a few at once. The
/// driver does not tell how many, so a failure to open one is final only while no other is open. It
/// must outlive its sessions.
class SessionLimit {
 public:
  /// Constructs a Session. If that throws an Error, it tries again whenever another has closed.
  template <typename Session, typename... Arguments>
  std::shared_ptr<Session> open(const CancelToken& cancel, const Arguments&... arguments) {
    std::unique_lock lock(mutex_);
    std::unique_ptr<Session> session;
    while (!session) {
      try {
        session = std::make_unique<Session>(arguments...);
      } catch (const Error&) {
        if (opened_ == closed_) throw;
        cancel.wait(changed_, lock, [this, before = closed_] { return closed_ != before; });
      }
    }
    ++opened_;
    lock.unlock();
    return {session.release(), [this](Session* ended) {
              delete ended;
              const std::lock_guard closing(mutex_);
              ++closed_;
              changed_.notify_all();
            }};
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t opened_ = 0;
  std::int64_t closed_ = 0;
};

}  // namespace reelfeed
