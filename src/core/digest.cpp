#include "core/digest.hpp"

#include <fmt/core.h>

#include <cstdint>
extern "C" {
#include <libavutil/crc.h>
}

namespace reelfeed {

std::string digest(std::string_view text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  return fmt::format("{:08x}",
                     ~av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), ~0U, bytes, text.size()));
}

}  // namespace reelfeed
