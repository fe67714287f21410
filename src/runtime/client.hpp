#pragma once
#include <set>

#include "runtime/worker_pool.hpp"

namespace reelfeed {

/// A run, a Loader or a Video, as the runtime sees it: its options, its device, and how much of
/// that device's WorkerPool it may use. Its tasks keep it alive. Any thread may call it.
class Client : public std::enable_shared_from_this<Client> {
 public:
  /// A client whose tasks never wait for anything but their input. All such clients of a device
  /// share its sessions and cores. Throws DeviceError.
  explicit Client(DecodeOptions options);
  /// A client whose tasks may block for any length of time, as on a pipe or on Python. They take no
  /// slot that another client needs, and it must submit at most `tasks` at a time.
  Client(DecodeOptions options, ChosenDevice chosen, int cores, int sessions, int tasks);

  const DecodeOptions& options() const { return options_; }
  const ChosenDevice& chosen() const { return chosen_; }
  Device& device() const { return *chosen_.device; }
  WorkerPool& pool() const { return pool_; }
  int cores() const { return cores_; }
  /// The number of decode engines that it uses.
  int engines() const;
  /// How many tasks, running or queued, keep the decoders busy. The arguments describe a typical
  /// task, if one is known.
  int width(const Stream* stream = nullptr, bool sparse = false) const;

  /// Throws as choose_route() does.
  Route route(const Stream& stream);
  void submit(std::vector<DecodeTask> tasks, Priority priority = Priority::normal);
  /// Runs `step`, which must not throw, on a core as an urgent task. If no thread can be started,
  /// it runs on the calling thread.
  void post(const std::function<void()>& step);
  /// While a client is well ahead of its caller, it leaves the spare cores to the caller.
  void set_ahead(bool ahead) { pool_.set_ahead(quota_, ahead); }

  /// Notes tell why the CPU decodes. The first few different ones are kept.
  void note(const std::string& text);
  std::vector<std::string> notes() const;

 private:
  int spares_for(const DecodeTask& task) const;

  const DecodeOptions options_;
  ChosenDevice chosen_;
  WorkerPool& pool_;
  int cores_;
  WorkerPool::Quota quota_;
  mutable std::mutex mutex_;
  std::set<std::string> notes_;
};

}  // namespace reelfeed
