// Which frames of AV1 depend on which, by their headers. No I/O; any bytes are safe to pass.
#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/frame.hpp"

namespace reelfeed {

class BitReader;

/// One frame header with its tile groups. A decoder has eight slots for reference frames, and all
/// that a frame inherits (pixels, CDFs, motion vectors, order hints, film grain) comes from them.
struct Av1Frame {
  std::size_t begin = 0;  ///< Its OBUs, as bytes of the temporal unit.
  std::size_t end = 0;
  std::uint8_t reads = 0;  ///< A bit for each slot.
  std::uint8_t refreshes = 0;
  bool shown = false;
  bool repeats = false;  ///< It shows an existing frame, and so costs no decoding.
  bool needed = true;
};

struct TemporalUnit {
  std::vector<Av1Frame> frames;  ///< The last one, and no other, is shown.
  bool has_sequence_header = false;
  bool wanted = true;
};

class Av1Headers {
 public:
  /// Takes the packets in order, from a key frame on. Returns nothing for damage, and for streams
  /// with layers or of still pictures. The object is then of no more use.
  std::optional<TemporalUnit> read(Bytes packet);

 private:
  /// The fields of the sequence header that shape a frame header. A length of 0 means absent.
  struct Sequence {
    int presentation_time_bits = 0;
    int removal_time_bits = 0;
    int modelled_points = 0;  ///< The operating points that have a decoder model.
    int frame_id_bits = 0;
    int delta_id_bits = 0;
    int order_hint_bits = 0;
    int screen_content = 0;  ///< 0, 1, or kPerFrame, as is the next.
    int integer_mv = 0;
  };

  static std::optional<Sequence> read_sequence(BitReader& bits);
  bool read_frame(BitReader& bits, Av1Frame& frame);

  std::optional<Sequence> sequence_;
  std::uint8_t key_slots_ = 0;  ///< Those that hold a key frame.
};

/// Sets Av1Frame::needed for the wanted frames, and for all that they depend on. If `more_follow`,
/// what is in the slots after the last unit is needed too.
void mark_needed_frames(std::span<TemporalUnit> units, bool more_follow);

/// Removes the frames that are not needed from the unit's packet. Returns its new size, which is 0
/// if a decoder needs nothing of it.
std::size_t remove_unneeded_frames(const TemporalUnit& unit, std::span<std::uint8_t> packet);

}  // namespace reelfeed
