// The messages between the master and its workers. No pixels or packet data are ever sent.
#pragma once
#include <variant>

#include "run/settings.hpp"
#include "run/task.hpp"
#include "runtime/device_choice.hpp"

namespace reelfeed {

/// A worker sends Hello and then Ready; then any number of Want, Heartbeat and Result; then Bye.
struct Hello {
  std::string job;  ///< A digest of its release and options, which must be the master's.
  std::string host;
  std::string affinity;  ///< Equal for ranks that share their cores.
  int cores = 1;
  std::string gpus{};  ///< Equal for ranks that see the same GPUs.
};
struct Ready {
  Worker worker;
  std::optional<Fault> fault;
};
struct Want {};
struct Heartbeat {
  std::int64_t frames = 0;
};
struct Bye {
  std::size_t host_bytes = 0;
  std::size_t device_bytes = 0;
};

/// The master sends Setup, then a Task for each Want, and then Stop.
struct Setup {
  HostShare share;
  /// Files that every rank must see, and their sizes.
  std::vector<std::pair<std::string, std::int64_t>> shared_files;
};
struct Stop {};
/// Sent once all workers have sent Bye, to let them finalise. Open MPI can crash if a job is
/// aborted while ranks are inside MPI_Finalize.
struct Release {};
/// In a curation, the master sends this before each pass, and without a pass at the end.
struct NextPass {
  std::optional<int> pass;
};

using Message =
    std::variant<Hello, Ready, Want, Heartbeat, Result, Bye, Setup, Task, Stop, Release, NextPass>;

std::vector<std::uint8_t> encode(const Message& message);
Message decode(const std::vector<std::uint8_t>& bytes);

/// For Hello::job.
std::string job_digest(const Settings& settings);

}  // namespace reelfeed
