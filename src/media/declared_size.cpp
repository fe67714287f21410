#include "media/declared_size.hpp"

#include <bit>
#include <string_view>

namespace reelfeed {
namespace {

/// Where the EBML element at `at` ends, if it has this id and a known size.
std::optional<std::int64_t> element_end(std::string_view text, std::size_t at,
                                        std::string_view id) {
  if (at + id.size() >= text.size() || text.substr(at, id.size()) != id) return std::nullopt;
  at += id.size();
  const int length = std::countl_zero(static_cast<std::uint8_t>(text[at])) + 1;
  if (length > 8 || at + length > text.size()) return std::nullopt;
  std::uint64_t size = 0;
  for (const char byte : text.substr(at, length))
    size = size << 8 | static_cast<std::uint8_t>(byte);
  const std::uint64_t unknown = (std::uint64_t{1} << 7 * length) - 1;
  if ((size & unknown) == unknown) return std::nullopt;
  return at + length + (size & unknown);
}

}  // namespace

std::optional<std::int64_t> declared_size(Bytes start) {
  const std::string_view text(reinterpret_cast<const char*>(start.data()), start.size());
  if (text.size() >= 12 && text.starts_with("RIFF") && text.substr(8, 4) == "AVI ") {
    const std::uint32_t size =
        start[4] | start[5] << 8 | start[6] << 16 | std::uint32_t{start[7]} << 24;
    // Some writers count the eight bytes before it too, so they are not added.
    return size == UINT32_MAX ? std::nullopt : std::optional<std::int64_t>(size);
  }
  const auto header_end = element_end(text, 0, "\x1A\x45\xDF\xA3");
  return header_end ? element_end(text, *header_end, "\x18\x53\x80\x67") : std::nullopt;
}

}  // namespace reelfeed
