// What the environment says about remote reads. It is read at each use. Bad values throw
// UsageError.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <string>

namespace reelfeed {

/// The value of the first of these variables that is set and not empty.
std::string first_variable(std::initializer_list<const char*> names);

/// How often a request is made before it has failed for good.
int most_attempts();
/// After this long without a byte, an attempt has stalled.
double stall_seconds();
/// The folder of the disk cache, which is empty if there is none, and its limit.
std::string disk_cache_folder();
std::int64_t disk_cache_bytes();

}  // namespace reelfeed
