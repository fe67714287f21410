// What the master and its workers say to each other. No pixel or packet ever travels.
#pragma once
#include <variant>

#include "engine/backend.hpp"
#include "engine/task.hpp"

namespace reelfeed {

/// From a worker, in this order; then any number of the next three, and last a Bye.
struct Hello {
  std::string job;  ///< A digest of its release and options, which must be the master's.
  std::string host;
  std::string affinity;  ///< Equal for ranks that share their cores.
  int cores = 1;
};
struct Ready {
  Worker worker;
  std::optional<Fault> fault;
};
struct Want {};
struct Beat {
  std::int64_t frames = 0;
};
struct Bye {
  std::size_t host_bytes = 0;
  std::size_t device_bytes = 0;
};

/// From the master: this, then a Task for each Want, and last a Stop.
struct Setup {
  Allotment allotment;
  /// Files that every rank must see, and their sizes.
  std::vector<std::pair<std::string, std::int64_t>> shared_files;
};
struct Stop {};
/// Once all have said Bye. Open MPI can crash if a job is aborted with ranks inside MPI_Finalize.
struct Release {};

using Message = std::variant<Hello, Ready, Want, Beat, Result, Bye, Setup, Task, Stop, Release>;

std::vector<std::uint8_t> encode(const Message& message);
Message decode(const std::vector<std::uint8_t>& bytes);

/// For Hello::job.
std::string job_digest(const Settings& settings);

}  // namespace reelfeed
