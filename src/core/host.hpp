// What this machine gives this process.
#pragma once
#include <cstddef>
#include <optional>
#include <string>

namespace reelfeed {

/// The cores in the affinity mask, or fewer under a container's CPU quota.
int usable_cores();

/// The affinity mask as a string of bytes, for comparing with that of other processes.
std::string affinity_text();

/// Physical memory, or less under a container's limit.
std::size_t usable_memory_bytes();

/// How many ranks a launcher such as torchrun has started on this machine. They share its memory.
int local_ranks();
/// Which of them this process is.
int local_rank();

std::size_t peak_resident_bytes();

/// User and system time of all threads so far.
double process_cpu_seconds();

std::string host_name();

/// The whole number in a variable of the environment, if there is one.
std::optional<int> environment_number(const char* name);

}  // namespace reelfeed
