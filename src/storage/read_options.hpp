// The reader's options as text. Failures throw UsageError.
#pragma once
#include <string_view>

#include "reelfeed/read.hpp"

namespace reelfeed {

/// Reads "depth=8,request=1M", as REELFEED_READ has it.
ReaderOptions parse_reader_options(std::string_view text);
void check_reader_options(const ReaderOptions& options);

/// Reads "4096", "128K", "1M" or "2G".
std::optional<std::int64_t> parse_byte_count(std::string_view text);
std::string byte_count_text(std::int64_t bytes);

/// The GPU's number, or Tensor::kHost for "cpu".
int parse_read_device(std::string_view name);

}  // namespace reelfeed
