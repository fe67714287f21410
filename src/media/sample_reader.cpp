#include "media/sample_reader.hpp"

#include <algorithm>
#include <cstring>

#include "media/big_endian.hpp"
#include "media/ffmpeg.hpp"

namespace reelfeed {
namespace {

/// Enough for the parameter sets before a key frame, as a rule.
constexpr std::size_t kWindowBytes = 256;
constexpr std::size_t kSliceStartBytes = 8;
constexpr std::size_t kSliceHeaderBytes = 1024;
constexpr std::size_t kAv1HeaderBytes = 1024;

}  // namespace

Bytes SampleReader::read(std::int64_t position, std::size_t size) {
  if (before_read) before_read(position);
  size = std::min<std::size_t>(size, file_.size());
  buffer_.assign(size + AV_INPUT_BUFFER_PADDING_SIZE, 0);
  return {buffer_.data(), file_.read_some(position, {buffer_.data(), size})};
}

std::optional<std::int64_t> SampleReader::locate(std::int64_t header, Bytes content) {
  constexpr std::size_t kLongestWrapping = 64;
  const Bytes window = header < 0 ? Bytes() : read(header, content.size() + kLongestWrapping);
  for (std::size_t skip = 0; skip + content.size() <= window.size(); ++skip) {
    if (std::memcmp(content.data(), &window[skip], content.size()) == 0) {
      return header + static_cast<std::int64_t>(skip);
    }
  }
  return std::nullopt;
}

Bytes SampleReader::read_headers(std::int64_t position, std::size_t size,
                                 const Bitstream& bitstream, bool for_parser) {
  if (!bitstream.length_prefixed()) {
    return read(position, bitstream.reorders() ? size : std::min(size, kAv1HeaderBytes));
  }
  const bool h264 = bitstream.codec() == Bitstream::Codec::h264;
  const std::size_t prefix = bitstream.length_bytes();
  const std::size_t least = kWindowBytes + (for_parser ? kSliceHeaderBytes : 0);
  outline_.clear();
  std::size_t at = 0;
  Bytes window;  // From `at` on.
  const auto have = [&](std::size_t count) {
    if (window.size() < count) {
      window = read(position + static_cast<std::int64_t>(at),
                    std::min(std::max(count, least), size - at));
    }
    return window.size() >= count;
  };
  while (at < size && have(prefix + 1)) {
    const std::size_t length = big_endian(window.first(prefix));
    if (length == 0 || length > size - at - prefix) break;
    const bool slice = h264 ? (window[prefix] & 31) <= 5 : window[prefix] < 64;
    const std::size_t kept =
        slice ? std::min(length, for_parser ? kSliceHeaderBytes : kSliceStartBytes) : length;
    if (!have(prefix + kept)) break;
    for (std::size_t i = prefix; i-- > 0;) outline_.push_back(kept >> 8 * i & 255);
    const Bytes unit = window.subspan(prefix, kept);
    outline_.insert(outline_.end(), unit.begin(), unit.end());
    if (kept < length) outline_.back() |= 1;  // Zeros at the end of a unit would not count.
    at += prefix + length;
    window = window.subspan(std::min(window.size(), prefix + length));
  }
  // An empty unit keeps a malformed sample malformed.
  const std::size_t length = outline_.size() + (at < size ? prefix : 0);
  outline_.resize(length + AV_INPUT_BUFFER_PADDING_SIZE);
  return Bytes(outline_).first(length);
}

}  // namespace reelfeed
