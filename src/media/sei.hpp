// The few SEI messages of H.264 and HEVC that the index and video output need.
#pragma once
#include <optional>
#include <vector>

#include "core/span.hpp"

namespace reelfeed {

struct Sei {
  bool recovery_point = false;
  /// In H.264, the picture at that point is exact. Intra refresh takes many frames to recover.
  bool recovers_at_once = false;
  /// The first four bits of a picture timing message, which in HEVC are its pic_struct.
  std::optional<int> timing;
  bool picture_hash = false;
  Mastering mastering;
  /// The messages of user data that ITU-T T.35 registers, such as closed captions and HDR10+.
  std::vector<std::vector<std::uint8_t>> registered;
};

/// Takes an SEI NAL unit without its header. Any bytes are safe to pass.
Sei read_sei(Bytes payload);

/// Takes the display and the light levels from `other`, each only if `mastering` lacks it.
void complete(Mastering& mastering, const Mastering& other);

}  // namespace reelfeed
