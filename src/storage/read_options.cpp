#include "storage/read_options.hpp"

#include <fmt/core.h>

#include <cctype>

#include "core/choice.hpp"
#include "core/text.hpp"
#include "storage/drive_queue.hpp"

namespace reelfeed {

ReaderOptions parse_reader_options(std::string_view text) {
  ReaderOptions options;
  for (const auto part : split(text, ',')) {
    if (trim(part).empty()) continue;
    const auto words = split(part, '=');
    const auto key = words.size() == 2 ? trim(words[0]) : "";
    const auto value = trim(words.back());
    const auto number = parse_number<int>(value);
    const auto bytes = parse_byte_count(value);
    if (key == "backend" || key == "cache") {
      (key == "backend" ? options.backend : options.cache) = value;
    } else if (number && (key == "threads" || key == "depth")) {
      (key == "threads" ? options.threads : options.depth) = *number;
    } else if (bytes && key == "request") {
      options.request_bytes = *bytes;
    } else {
      throw UsageError(fmt::format(
          "'{}' is none of backend=NAME, cache=NAME, threads=N, depth=N and request=BYTES", part));
    }
  }
  return options;
}

void check_reader_options(const ReaderOptions& options) {
  choose<int>("backend", options.backend, {{"auto", 0}, {"uring", 0}, {"pread", 0}, {"cufile", 0}});
  choose<int>("cache", options.cache, {{"auto", 0}, {"direct", 0}, {"keep", 0}});
  for (const auto& [name, count] :
       {std::pair{"threads", options.threads}, {"depth", options.depth}}) {
    if (count >= 0 && count <= kMostDepth) continue;
    throw UsageError(fmt::format("{} {}: expected 1 to {}", name, count, kMostDepth));
  }
  const std::int64_t bytes = options.request_bytes;
  if (bytes < 0 || bytes > kMostRequestBytes || bytes % kRequestUnitBytes != 0) {
    throw UsageError(fmt::format("request size {}: expected a multiple of {} up to {}", bytes,
                                 byte_count_text(kRequestUnitBytes),
                                 byte_count_text(kMostRequestBytes)));
  }
}

std::optional<std::int64_t> parse_byte_count(std::string_view text) {
  const int last = text.empty() ? ' ' : std::toupper(static_cast<unsigned char>(text.back()));
  const auto unit = std::string_view("KMG").find(static_cast<char>(last));
  const bool plain = unit == std::string_view::npos;
  const auto count = parse_number<std::uint32_t>(text.substr(0, text.size() - (plain ? 0 : 1)));
  if (!count) return std::nullopt;
  return std::int64_t{*count} << (plain ? 0 : 10 * (unit + 1));
}

std::string byte_count_text(std::int64_t bytes) {
  if (bytes % (1 << 20) == 0) return fmt::format("{}M", bytes >> 20);
  return bytes % 1024 == 0 ? fmt::format("{}K", bytes >> 10) : std::to_string(bytes);
}

int parse_read_device(std::string_view name) {
  const auto gpu = name.starts_with("cuda:") ? parse_number<int>(name.substr(5)) : std::nullopt;
  if (gpu && *gpu >= 0) return *gpu;
  return choose<int>("device", name, {{"cpu", Tensor::kHost}, {"cuda", 0}});
}

}  // namespace reelfeed
