#include "remote/settings.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "core/text.hpp"
#include "reelfeed/error.hpp"
#include "storage/read_options.hpp"

namespace reelfeed {
namespace {

template <typename T>
T positive_variable(const char* name, T usual) {
  const std::string text = first_variable({name});
  const T value = text.empty() ? usual : parse_number<T>(text).value_or(0);
  if (value > 0) return value;
  throw UsageError(fmt::format("{}={}: expected a number above 0", name, text));
}

}  // namespace

std::string first_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value && *value) return value;
  }
  return {};
}

int most_attempts() { return positive_variable("REELFEED_ATTEMPTS", 12); }
double stall_seconds() { return positive_variable("REELFEED_STALL_SECONDS", 15.0); }
std::string disk_cache_folder() { return first_variable({"REELFEED_CACHE"}); }

std::int64_t disk_cache_bytes() {
  const std::string text = first_variable({"REELFEED_CACHE_SIZE"});
  const std::int64_t bytes = parse_byte_count(text.empty() ? "10G" : text).value_or(0);
  if (bytes >= 2 << 20) return bytes;
  throw UsageError(fmt::format("REELFEED_CACHE_SIZE={}: expected 2M or more, as in 100G", text));
}

}  // namespace reelfeed
