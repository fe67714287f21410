#include "media/exif.hpp"

#include <cstring>
#include <optional>
#include <string_view>

namespace reelfeed {
namespace {

/// The number in `count` bytes at `offset`, or 0 past the end.
std::size_t read(Bytes bytes, std::size_t offset, std::size_t count, bool little_endian) {
  if (offset + count > bytes.size()) return 0;
  std::size_t value = 0;
  for (std::size_t i = 0; i < count; ++i) {
    value = value << 8 | bytes[offset + (little_endian ? count - 1 - i : i)];
  }
  return value;
}

/// The value of a tag of the first directory that holds a single short.
std::optional<std::size_t> tiff_short(Bytes tiff, std::size_t tag) {
  constexpr std::size_t kEntryBytes = 12;
  const bool little_endian = read(tiff, 0, 1, false) == 'I';
  const std::size_t directory = read(tiff, 4, 4, little_endian);
  for (std::size_t i = 0; i < read(tiff, directory, 2, little_endian); ++i) {
    const std::size_t entry = directory + 2 + i * kEntryBytes;
    if (read(tiff, entry, 2, little_endian) == tag) return read(tiff, entry + 8, 2, little_endian);
  }
  return std::nullopt;
}

Orientation tiff_orientation(Bytes tiff) {
  constexpr std::size_t kOrientationTag = 0x112;
  constexpr std::array<Orientation, 9> kByValue{{{},
                                                 {},
                                                 {false, true, false},
                                                 {false, true, true},
                                                 {false, false, true},
                                                 {true, false, false},
                                                 {true, true, false},
                                                 {true, true, true},
                                                 {true, false, true}}};
  const std::size_t value = tiff_short(tiff, kOrientationTag).value_or(0);
  return value < kByValue.size() ? kByValue[value] : Orientation{};
}

constexpr std::string_view kExifLabel("Exif\0\0", 6);

bool has_at(Bytes bytes, std::size_t offset, std::string_view text) {
  return offset + text.size() <= bytes.size() &&
         std::memcmp(&bytes[offset], text.data(), text.size()) == 0;
}

/// In PNG a chunk has its length, its name, its content and a checksum. In WebP the name is first.
Orientation chunk_orientation(Bytes image, bool png) {
  for (std::size_t at = png ? 8 : 12; at + 8 <= image.size();) {
    const std::size_t length = read(image, png ? at : at + 4, 4, !png);
    if (length > image.size() - at - 8) break;
    if (has_at(image, png ? at + 4 : at, png ? "eXIf" : "EXIF")) {
      const Bytes body = image.subspan(at + 8, length);
      return tiff_orientation(body.subspan(has_at(body, 0, kExifLabel) ? kExifLabel.size() : 0));
    }
    at += 8 + length + (png ? 4 : length % 2);
  }
  return {};
}

Orientation jpeg_orientation(Bytes jpeg) {
  constexpr std::size_t kApp1 = 0xFFE1;
  constexpr std::size_t kStartOfScan = 0xFFDA;
  for (std::size_t at = 2;;) {
    const std::size_t marker = read(jpeg, at, 2, false);
    const std::size_t length = read(jpeg, at + 2, 2, false);
    if (marker < 0xFFC0 || marker == kStartOfScan || length < 2 || at + 2 + length > jpeg.size()) {
      return {};
    }
    const Bytes body = jpeg.subspan(at + 4, length - 2);
    if (marker == kApp1 && has_at(body, 0, kExifLabel)) {
      return tiff_orientation(body.subspan(kExifLabel.size()));
    }
    at += 2 + length;
  }
}

}  // namespace

Orientation exif_orientation(Bytes image) {
  if (has_at(image, 0, "\xFF\xD8")) return jpeg_orientation(image);
  if (has_at(image, 0, "\x89PNG")) return chunk_orientation(image, true);
  if (has_at(image, 0, "RIFF")) return chunk_orientation(image, false);
  return has_at(image, 0, "II") || has_at(image, 0, "MM") ? tiff_orientation(image) : Orientation{};
}

bool tiff_alpha_is_straight(Bytes tiff) {
  constexpr std::size_t kExtraSamplesTag = 338;
  constexpr std::size_t kUnassociatedAlpha = 2;
  return tiff_short(tiff, kExtraSamplesTag).value_or(kUnassociatedAlpha) == kUnassociatedAlpha;
}

}  // namespace reelfeed
