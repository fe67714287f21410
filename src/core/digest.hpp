#pragma once
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace reelfeed {

/// Eight hex digits that are the same in every release and on every machine.
std::string digest(std::string_view text);

/// 32 such digits, for names that must differ among billions.
std::string long_digest(std::string_view text);

/// The first 128 bits of the SHA-256, for a text that is secret or that someone else chooses.
std::array<std::uint64_t, 2> strong_hash(std::string_view text);
/// The 32 bytes of the whole hash.
std::string sha256(std::string_view text);

/// The digest of a text that comes in parts.
class Digest {
 public:
  void add(std::string_view text);
  std::string hex() const;

 private:
  std::uint32_t crc_ = ~0U;
};

}  // namespace reelfeed
