#pragma once
#include <cstdint>
#include <filesystem>
#include <span>

namespace reelfeed {

/// Tells later whether a file is still as it was written. docs/formats.md defines the hashes.
struct Fingerprint {
  std::int64_t size = 0;
  std::uint32_t status = 0;   ///< A hash of its size and times, which is quick to check.
  std::uint32_t content = 0;  ///< A hash of its bytes.

  /// For a file that has just got its final name, and holds `bytes`.
  static Fingerprint of(const std::filesystem::path& file, std::span<const std::uint8_t> bytes);
  /// Reads the file.
  static Fingerprint of(const std::filesystem::path& file);

  /// Reads the file only if its status has changed, or with `distrust_status`.
  bool matches(const std::filesystem::path& file, bool distrust_status) const;
};

template <typename Archive>
void serialize(Archive& stored, Fingerprint& value) {
  auto& [size, status, content] = value;
  stored(size, status, content);
}

/// Whether the file begins like a JPEG or PNG image.
bool begins_like_image(const std::filesystem::path& file);

/// For a file without a fingerprint: whether it is an image that decodes to its end, or a video
/// that has all its packets.
bool is_complete(const std::filesystem::path& file);

}  // namespace reelfeed
