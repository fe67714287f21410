#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "media/mpeg_units.hpp"

namespace reelfeed {

/// No not-coded VOP is longer.
inline constexpr int kLongestUncodedVop = 19;

/// Finds the packets of MPEG-4 part 2 with packed B-frames in which a VOP has lost its start code.
/// libavcodec decodes another VOP in its place, and reports nothing. Any bytes are safe to pass.
///
/// A reference VOP shares its packet with the first B-VOP that follows. From then on, the decoder
/// holds one VOP back, until a placeholder comes: a not-coded VOP with the reference's time.
class PackedVops {
 public:
  explicit PackedVops(Bytes extradata);

  void add(Bytes packet);

  /// Their numbers. A stream may announce packing though a muxer has split its packets, so there
  /// are none unless some packet has two VOPs.
  std::span<const std::size_t> damaged() const {
    return std::span(damaged_).first(packs_ ? damaged_.size() : 0);
  }

 private:
  struct Reference {
    std::size_t packet = 0;
    std::int64_t ticks = 0;
  };

  /// Advances `codes` to the first VOP, or to the end.
  void read_headers(StartCodes& codes);

  bool announced_ = false;
  bool packs_ = false;
  bool holds_vop_ = false;
  std::optional<int> time_bits_;
  std::optional<Reference> reference_;  ///< The last one, until its placeholder has come.
  std::size_t packets_ = 0;
  std::vector<std::size_t> damaged_;
};

}  // namespace reelfeed
