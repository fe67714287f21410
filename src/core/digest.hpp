#pragma once
#include <cstdint>
#include <string>
#include <string_view>

namespace reelfeed {

/// Eight hex digits that are the same in every release and on every machine.
std::string digest(std::string_view text);

/// The digest of a text that comes in parts.
class Digest {
 public:
  void add(std::string_view text);
  std::string hex() const;

 private:
  std::uint32_t crc_ = ~0U;
};

}  // namespace reelfeed
