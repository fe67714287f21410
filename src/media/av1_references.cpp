// The syntax is that of the AV1 specification, 5.3, 5.5 and 5.9.2.
#include "media/av1_references.hpp"

#include <algorithm>
#include <cstring>

#include "media/bit_reader.hpp"

namespace reelfeed {
namespace {

constexpr int kPerFrame = 2;
constexpr std::uint8_t kAllSlots = 255;

enum ObuType : std::uint8_t {
  kSequenceHeaderObu = 1,
  kFrameHeaderObu = 3,
  kTileGroupObu = 4,
  kFrameObu = 6,
  kRedundantHeaderObu = 7,
};

struct Obu {
  int type = 0;
  Bytes payload;
};

/// Takes the next OBU off `rest`, unless it is damaged or belongs to a higher spatial layer.
std::optional<Obu> take_obu(Bytes& rest) {
  BitReader bits(rest);
  const bool forbidden = bits.flag();
  const auto type = static_cast<int>(bits.bits(4));
  const bool extended = bits.flag();
  const bool sized = bits.flag();
  bits.skip(1);
  const bool spatial = extended && (bits.bits(8) >> 3 & 3) != 0;
  std::size_t header = extended ? 2 : 1;
  std::uint64_t size = 0;
  bool more = sized;
  for (int shift = 0; more && shift < 56; shift += 7, ++header) {
    more = bits.flag();
    size |= static_cast<std::uint64_t>(bits.bits(7)) << shift;
  }
  if (forbidden || type == 0 || spatial || more || header > rest.size()) return std::nullopt;
  if (!sized) size = rest.size() - header;
  if (size > rest.size() - header) return std::nullopt;
  const Obu obu{type, rest.subspan(header, size)};
  rest = rest.subspan(header + size);
  return obu;
}

int read_small(BitReader& bits, int count) { return static_cast<int>(bits.bits(count)); }

}  // namespace

std::optional<TemporalUnit> Av1Headers::read(Bytes packet) {
  TemporalUnit unit;
  for (Bytes rest = packet; !rest.empty();) {
    const std::size_t begin = packet.size() - rest.size();
    const auto obu = take_obu(rest);
    if (!obu) return std::nullopt;
    const std::size_t end = packet.size() - rest.size();
    BitReader bits(obu->payload);
    if (obu->type == kSequenceHeaderObu) {
      sequence_ = read_sequence(bits);
      unit.has_sequence_header = true;
      if (!unit.frames.empty()) return std::nullopt;
    } else if (obu->type == kFrameHeaderObu || obu->type == kFrameObu) {
      if (!sequence_ || (!unit.frames.empty() && unit.frames.back().shown)) return std::nullopt;
      if (!read_frame(bits, unit.frames.emplace_back(Av1Frame{begin, end}))) return std::nullopt;
    } else if (obu->type == kTileGroupObu || obu->type == kRedundantHeaderObu) {
      if (unit.frames.empty()) return std::nullopt;
      unit.frames.back().end = end;
    }
  }
  if (unit.frames.empty() || !unit.frames.back().shown) return std::nullopt;
  return unit;
}

std::optional<Av1Headers::Sequence> Av1Headers::read_sequence(BitReader& bits) {
  Sequence sequence;
  bits.skip(3);
  if (bits.bits(2) != 0) return std::nullopt;  // A still picture.
  int delay_bits = 0;
  if (bits.flag()) {  // timing_info_present_flag
    bits.skip(64);
    const bool equal_intervals = bits.flag();
    if (equal_intervals) bits.number();
    if (bits.flag()) {  // decoder_model_info_present_flag
      delay_bits = read_small(bits, 5) + 1;
      bits.skip(32);
      sequence.removal_time_bits = read_small(bits, 5) + 1;
      sequence.presentation_time_bits = read_small(bits, 5) + 1;
      if (equal_intervals) sequence.presentation_time_bits = 0;
    }
  }
  const bool has_display_delays = bits.flag();
  for (int points = read_small(bits, 5) + 1; points > 0; --points) {
    if (bits.bits(12) != 0) return std::nullopt;  // It has layers.
    if (bits.bits(5) > 7) bits.skip(1);
    if (delay_bits > 0 && bits.flag()) {
      ++sequence.modelled_points;
      bits.skip(2 * delay_bits + 1);
    }
    if (has_display_delays && bits.flag()) bits.skip(4);
  }
  const int width_bits = read_small(bits, 4) + 1;
  const int height_bits = read_small(bits, 4) + 1;
  bits.skip(width_bits + height_bits);
  if (bits.flag()) {
    sequence.delta_id_bits = read_small(bits, 4) + 2;
    sequence.frame_id_bits = sequence.delta_id_bits + read_small(bits, 3) + 1;
  }
  bits.skip(7);
  const bool has_order_hints = bits.flag();
  if (has_order_hints) bits.skip(2);
  sequence.screen_content = bits.flag() ? kPerFrame : read_small(bits, 1);
  if (sequence.screen_content > 0) {
    sequence.integer_mv = bits.flag() ? kPerFrame : read_small(bits, 1);
  }
  if (has_order_hints) sequence.order_hint_bits = read_small(bits, 3) + 1;
  return bits.good() ? std::optional(sequence) : std::nullopt;
}

bool Av1Headers::read_frame(BitReader& bits, Av1Frame& frame) {
  enum FrameType : std::uint8_t { key, inter, intra_only, switching };
  const Sequence sequence = sequence_.value_or(Sequence());
  if (bits.flag()) {  // show_existing_frame
    frame.shown = frame.repeats = true;
    frame.reads = 1U << bits.bits(3);
    // To show a key frame again refreshes every slot with it.
    if (key_slots_ & frame.reads) key_slots_ = frame.refreshes = kAllSlots;
    return bits.good();
  }
  const std::int64_t type = bits.bits(2);
  const bool intra = type == key || type == intra_only;
  frame.shown = bits.flag();
  bits.skip(frame.shown ? sequence.presentation_time_bits : 1);
  const bool refreshes_all = type == switching || (type == key && frame.shown);
  const bool error_resilient = refreshes_all || bits.flag();
  bits.skip(1);
  const bool screen_content =
      sequence.screen_content == kPerFrame ? bits.flag() : sequence.screen_content != 0;
  if (screen_content && sequence.integer_mv == kPerFrame) bits.skip(1);
  bits.skip(sequence.frame_id_bits + (type == switching ? 0 : 1) + sequence.order_hint_bits);
  if (!intra && !error_resilient) bits.skip(3);  // primary_ref_frame is one of the seven below.
  if (sequence.removal_time_bits > 0 && bits.flag()) {
    bits.skip(static_cast<std::size_t>(sequence.modelled_points) * sequence.removal_time_bits);
  }
  frame.refreshes = refreshes_all ? kAllSlots : bits.bits(8);
  key_slots_ = type == key ? key_slots_ | frame.refreshes : key_slots_ & ~frame.refreshes;
  if (intra) return bits.good();
  if (error_resilient) bits.skip(std::size_t{8} * sequence.order_hint_bits);
  // With frame_refs_short_signaling, the references are chosen by the order hints of all slots.
  if (sequence.order_hint_bits > 0 && bits.flag()) frame.reads = kAllSlots;
  for (int reference = 0; reference < 7 && frame.reads != kAllSlots; ++reference) {
    frame.reads |= 1U << bits.bits(3);
    bits.skip(sequence.delta_id_bits);
  }
  return bits.good();
}

void mark_needed_frames(std::span<TemporalUnit> units, bool more_follow) {
  std::uint8_t slots = more_follow ? kAllSlots : 0;  // Those whose content is needed.
  for (auto unit = units.rbegin(); unit != units.rend(); ++unit) {
    for (auto frame = unit->frames.rbegin(); frame != unit->frames.rend(); ++frame) {
      frame->needed = (frame->shown && unit->wanted) || (frame->refreshes & slots) != 0;
      if (frame->needed) slots = (slots & ~frame->refreshes) | frame->reads;
    }
  }
}

std::size_t remove_unneeded_frames(const TemporalUnit& unit, std::span<std::uint8_t> packet) {
  if (!unit.has_sequence_header && std::ranges::none_of(unit.frames, &Av1Frame::needed)) return 0;
  std::size_t size = packet.size();
  for (auto frame = unit.frames.rbegin(); frame != unit.frames.rend(); ++frame) {
    if (frame->needed) continue;
    std::memmove(packet.data() + frame->begin, packet.data() + frame->end, size - frame->end);
    size -= frame->end - frame->begin;
  }
  return size;
}

}  // namespace reelfeed
