// The few SEI messages of H.264 and HEVC that the index needs.
#pragma once
#include <optional>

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
};

/// Takes an SEI NAL unit without its header. Any bytes are safe to pass.
Sei read_sei(Bytes payload);

/// Takes the display and the light levels from `other`, each only if `mastering` lacks it.
void complete(Mastering& mastering, const Mastering& other);

}  // namespace reelfeed
