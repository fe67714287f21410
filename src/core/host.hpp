// What this machine gives this process.
#pragma once
#include <cstddef>
#include <optional>
#include <string>

namespace reelfeed {

/// The cores in the affinity mask, or fewer under a container's CPU quota.
int usable_cores();

/// The threads of the whole machine that have a core or wait for one, if the kernel tells.
std::optional<int> running_threads();

/// The affinity mask, as text that is equal for equal masks.
std::string affinity_text();

/// Physical memory, or less under a container's limit.
std::size_t usable_memory_bytes();

std::size_t peak_resident_bytes();

/// Has malloc keep the pages of an ended decoder for the next, which would else fault each in anew.
/// Settings that the program has given malloc stay in force. Only the first call costs anything.
void keep_freed_pages();

/// User and system time of all threads so far.
double process_cpu_seconds();

std::string host_name();

/// The whole number in a variable of the environment, if there is one.
std::optional<int> environment_number(const char* name);

}  // namespace reelfeed
