#pragma once
#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "core/trace.hpp"
#include "io/remote.hpp"
#include "reelfeed/store.hpp"
#include "storage/drive_queue.hpp"

namespace reelfeed {

/// A range that a Server cuts into requests.
struct ServerJob : ReadJob {
  /// Reads one of them, on a thread of the server's. It may throw.
  std::function<void(std::int64_t offset, std::span<std::uint8_t> out, const Store::Check&)> read;
};

/// The queue of one web server, bucket or custom store, and the threads that wait for its answers.
/// They end when they are idle, and until then keep the server alive. Any thread may use it.
class Server : public std::enable_shared_from_this<Server> {
 public:
  /// This process's server for a URL. Throws RemoteError if the scheme is unknown.
  static std::shared_ptr<Server> of(const std::string& url);
  /// Another one, whose queue has a fixed depth.
  static std::shared_ptr<Server> with_depth(const std::string& url, int depth);

  Server(std::string name, std::shared_ptr<Store> store, QueueSetting pinned);

  /// If this throws, the job was not taken.
  void add(const std::shared_ptr<ServerJob>& job);

  /// These two ask the store at once, on this thread, and again with back-off after a transient
  /// failure. They throw RemoteError, or what `check` throws.
  Store::Answer read(const std::string& url, std::int64_t offset, std::span<std::uint8_t> out,
                     const Store::Check& check);
  Store::Page list(const std::string& folder, bool recursive, const std::string& page,
                   const Store::Check& check);
  std::string identity(const std::string& url) { return store_->identity(url); }

  ServerReport report();

 private:
  void with_retries(const std::string& url, const Store::Check& check,
                    const std::function<void()>& attempt);
  void note_outcome(bool failed);
  void wake_thread();
  void serve();
  double now() const { return seconds_since(born_); }

  const std::string name_;
  const std::shared_ptr<Store> store_;
  const Clock::time_point born_ = Clock::now();
  std::atomic<bool> has_answered_{false};
  std::atomic<std::int64_t> requests_{0};
  std::atomic<std::int64_t> retries_{0};
  std::atomic<std::int64_t> bytes_{0};

  std::mutex mutex_;
  std::condition_variable work_;
  DriveQueue queue_;
  int failure_score_ = 0;  ///< A failed attempt adds 4, and a good one takes off 1.
  int threads_ = 0;
  int idle_threads_ = 0;
};

}  // namespace reelfeed
