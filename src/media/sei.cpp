#include "media/sei.hpp"

#include <algorithm>
#include <vector>

#include "media/big_endian.hpp"
#include "media/sps.hpp"

namespace reelfeed {
namespace {

std::size_t take_sei_number(Bytes& rest) {
  std::size_t sum = 0;
  for (std::uint8_t byte = 255; byte == 255 && !rest.empty(); rest = rest.subspan(1)) {
    sum += byte = rest[0];
  }
  return sum;
}

// Annex D of H.264 and of H.265.
void read_sei_message(std::size_t type, Bytes body, Sei& sei) {
  const auto word = [&](std::size_t i) {
    return static_cast<int>(big_endian(body.subspan(2 * i, 2)));
  };
  Mastering& mastering = sei.mastering;
  if (type == 1) {
    sei.timing = body[0] >> 4;
  } else if (type == 4) {
    sei.registered.emplace_back(body.begin(), body.end());
  } else if (type == 6) {
    sei.recovery_point = true;
    // recovery_frame_cnt = 0 is the bit 1; then exact_match_flag = 1 and broken_link_flag = 0.
    sei.recovers_at_once = body[0] >> 5 == 0b110;
  } else if (type == 132) {
    sei.picture_hash = true;
  } else if (type == 137 && body.size() >= 24) {
    // The message has green, blue, red and white.
    mastering.chromaticities = {word(4), word(5), word(0), word(1),
                                word(2), word(3), word(6), word(7)};
    mastering.max_luminance = static_cast<std::int64_t>(big_endian(body.subspan(16, 4)));
    mastering.min_luminance = static_cast<std::int64_t>(big_endian(body.subspan(20, 4)));
  } else if (type == 144 && body.size() >= 4) {
    mastering.max_content_light = word(0);
    mastering.max_average_light = word(1);
  }
}

}  // namespace

Sei read_sei(Bytes payload) {
  const std::vector<std::uint8_t> plain = unescape(payload);
  Sei sei;
  for (Bytes rest = plain; !rest.empty();) {
    const std::size_t type = take_sei_number(rest);
    const std::size_t stated = take_sei_number(rest);
    const std::size_t size = std::min(stated, rest.size());
    if (size > 0) read_sei_message(type, rest.first(size), sei);
    rest = rest.subspan(size);
  }
  return sei;
}

void complete(Mastering& mastering, const Mastering& other) {
  if (mastering.chromaticities == Mastering().chromaticities) {
    mastering.chromaticities = other.chromaticities;
  }
  if (mastering.max_luminance == 0) {
    mastering.max_luminance = other.max_luminance;
    mastering.min_luminance = other.min_luminance;
  }
  if (mastering.max_content_light == 0 && mastering.max_average_light == 0) {
    mastering.max_content_light = other.max_content_light;
    mastering.max_average_light = other.max_average_light;
  }
}

}  // namespace reelfeed
