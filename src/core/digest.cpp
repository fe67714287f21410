#include "core/digest.hpp"

#include <fmt/core.h>

#include <cstdint>
extern "C" {
#include <libavutil/crc.h>
}

namespace reelfeed {

void Digest::add(std::string_view text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  crc_ = av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), crc_, bytes, text.size());
}

std::string Digest::hex() const { return fmt::format("{:08x}", ~crc_); }

std::string digest(std::string_view text) {
  Digest sum;
  sum.add(text);
  return sum.hex();
}

}  // namespace reelfeed
