#include "media/bitstream.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <string_view>
#include <utility>

#include "media/big_endian.hpp"

namespace reelfeed {
namespace {

std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Bytes after(Bytes bytes, std::size_t count) { return bytes.subspan(std::min(count, bytes.size())); }
Bytes first(Bytes bytes, std::size_t count) { return bytes.first(std::min(count, bytes.size())); }

std::size_t hash(Bytes bytes) { return std::hash<std::string_view>()(as_text(bytes)) | 1; }

std::size_t length_of(Bytes unit, int length_bytes) {
  return big_endian(first(unit, length_bytes));
}

/// Takes the next NAL unit off `rest`.
Bytes take_unit(Bytes& rest, int length_bytes) {
  std::size_t length = length_of(rest, length_bytes);
  if (length_bytes > 0) {
    rest = after(rest, length_bytes);
  } else {
    constexpr std::string_view kStartCode("\0\0\1", 3);
    rest = after(after(rest, as_text(rest).find(kStartCode)), kStartCode.size());
    length = as_text(rest).find(kStartCode);
  }
  Bytes unit = first(rest, length);
  rest = after(rest, length);
  while (!unit.empty() && unit.back() == 0) unit = unit.first(unit.size() - 1);
  return unit;
}

/// Whether an H.264 SEI unit has a recovery point that is exact at once (D.2.8). Intra refresh
/// has recovery points too, but they take many frames.
bool recovers_at_once(Bytes unit) {
  const std::vector<std::uint8_t> payload = unescape(after(unit, 1));
  Bytes rest = payload;
  const auto take_number = [&] {
    std::size_t sum = 0;
    for (std::uint8_t byte = 255; byte == 255 && !rest.empty(); rest = after(rest, 1)) {
      sum += byte = rest[0];
    }
    return sum;
  };
  while (!rest.empty()) {
    const std::size_t type = take_number();
    const std::size_t size = take_number();
    // recovery_frame_cnt = 0 is the bit 1; then exact_match_flag = 1 and broken_link_flag = 0.
    if (type == 6 && !rest.empty()) return rest[0] >> 5 == 0b110;
    rest = after(rest, size);
  }
  return false;
}

enum class Unit { other, sequence_set, picture_set, slice, spare_slice, sequence_end, needed };

Unit read_h264_unit(Bytes unit, PacketHeader& header) {
  const int type = unit[0] & 31;
  // A picture's first slice starts at macroblock 0, whose code is the bit 1.
  if ((type == 1 || type == 2 || type == 5) && unit.size() > 1) header.pictures += unit[1] >> 7;
  switch (type) {
    case 1:
    case 2: return (unit[0] & 0x60) == 0 ? Unit::spare_slice : Unit::slice;
    case 5: header.entry = Entry::closed; return Unit::slice;
    case 6:
      if (recovers_at_once(unit)) header.entry = Entry::open;
      return Unit::other;
    case 7: return Unit::sequence_set;
    case 8: return Unit::picture_set;
    default: return Unit::other;
  }
}

Unit read_hevc_unit(Bytes unit, int sub_layers, PacketHeader& header) {
  if (unit.size() < 2 || (unit[1] & 7) == 0) return Unit::other;  // No valid header.
  const int type = unit[0] >> 1 & 63;                             // Table 7-1 of H.265.
  const bool base_layer = (unit[0] & 1) == 0 && unit[1] >> 3 == 0;
  if (!base_layer || type == 32) return Unit::needed;
  if (type == 19 || type == 20) header.entry = Entry::closed;
  if (type == 21) header.entry = Entry::open;
  if (type >= 16 && type <= 18) header.splice = true;
  if (type == 36 || type == 37) return Unit::sequence_end;
  if (type == 33) return Unit::sequence_set;
  if (type == 34) return Unit::picture_set;
  if (type >= 32) return Unit::other;
  // Only higher sub-layers may predict from a picture of these types (7.4.2.2), and no later
  // picture order count is derived from it (8.3.1).
  const bool spare = type <= 8 && type % 2 == 0 && sub_layers > 0 && (unit[1] & 7) == sub_layers;
  return spare ? Unit::spare_slice : Unit::slice;
}

PacketHeader inspect_vp8(Bytes packet) {
  return {.entry = packet[0] & 1 ? Entry::none : Entry::closed, .shown = (packet[0] & 16) != 0};
}

PacketHeader inspect_vp9(Bytes packet) {
  const bool profile_3 = (packet[0] & 0x30) == 0x30;  // It has one reserved bit more.
  const int bits = packet[0] << (profile_3 ? 1 : 0);
  if (bits & 8) return {};  // It shows an earlier frame.
  const bool key = !(bits & 4);
  // A superframe bundles hidden frames with a shown one, and ends in an index.
  const bool superframe = packet.back() >> 5 == 0b110;
  PacketHeader header{.entry = key ? Entry::closed : Entry::none, .shown = bits & 2 || superframe};
  if (key && packet.size() > 4) header.signature = 1 << 16 | (packet[0] & 0x30) << 8 | packet[4];
  return header;
}

PacketHeader inspect_av1(Bytes rest) {
  PacketHeader header;
  while (!rest.empty()) {
    const int type = rest[0] >> 3 & 15;
    const bool sized = rest[0] & 2;
    rest = after(rest, rest[0] & 4 ? 2 : 1);
    std::size_t size = sized ? 0 : rest.size();
    for (int shift = 0, more = sized; more && shift < 56 && !rest.empty(); shift += 7) {
      size |= std::size_t{rest[0] & 127U} << shift;
      more = rest[0] >> 7;
      rest = after(rest, 1);
    }
    if (type == 1) header.signature = hash(first(rest, size));
    if ((type == 3 || type == 6) && !rest.empty()) {
      // Not a repeat, a key frame, and shown: only that resets all references.
      if (header.signature != 0 && rest[0] >> 4 == 1) header.entry = Entry::closed;
      break;
    }
    rest = after(rest, size);
  }
  return header;
}

}  // namespace

Bitstream::Bitstream(const Stream& stream) : extradata_(stream.extradata) {
  const Bytes extra = extradata_;
  if (stream.codec == "h264") {
    codec_ = Codec::h264;
    if (extra.size() > 4 && extra[0] == 1) length_bytes_ = (extra[4] & 3) + 1;
  } else if (stream.codec == "hevc") {
    codec_ = Codec::hevc;
    if (extra.size() > 21 && (extra[0] || extra[1] || extra[2] > 1)) {
      length_bytes_ = (extra[21] & 3) + 1;
    }
  } else if (stream.codec == "vp8") {
    codec_ = Codec::vp8;
  } else if (stream.codec == "vp9") {
    codec_ = Codec::vp9;
  } else if (stream.codec == "av1") {
    codec_ = Codec::av1;
  }
  if (reorders()) read_extradata();
}

void Bitstream::read_extradata() {
  const bool h264 = codec_ == Codec::h264;
  Bytes rest = extradata_;
  const auto take = [&](std::size_t count, int length_bytes) {
    for (; count > 0 && !rest.empty(); --count) {
      const Bytes unit = take_unit(rest, length_bytes);
      if (!unit.empty() && (h264 ? (unit[0] & 31) == 7 : unit[0] >> 1 == 33)) {
        note_sequence_set(unit);
      }
    }
  };
  if (!length_prefixed()) return take(SIZE_MAX, 0);
  // ISO/IEC 14496-15: avcC lists its sequence sets first, and hvcC has a list for each type.
  rest = after(rest, h264 ? 5 : 23);
  const std::size_t head = h264 ? 1 : 3;
  for (bool more = true; more && rest.size() >= head; more = !h264) {
    const std::size_t count = h264 ? rest[0] & 31 : rest[1] << 8 | rest[2];
    rest = after(rest, head);
    take(count, 2);
  }
}

void Bitstream::note_sequence_set(Bytes unit) {
  const auto set =
      codec_ == Codec::h264 ? read_h264_sequence_set(unit) : read_hevc_sequence_set(unit);
  if (!first_set_) first_set_ = set;
  windows_differ_ |= !set || set->corner != first_set_->corner || set->size != first_set_->size;
  crops_corner_ |= !set || set->corner != Size();
  allows_fields_ |= set && set->fields;
  sub_layers_ = std::max(sub_layers_, set ? set->sub_layers : 8);
}

PacketHeader Bitstream::inspect(Bytes packet) {
  if (packet.empty()) return {.shown = false};
  switch (codec_) {
    case Codec::h264:
    case Codec::hevc: return inspect_units(packet);
    case Codec::vp8: return inspect_vp8(packet);
    case Codec::vp9: return inspect_vp9(packet);
    case Codec::av1: return inspect_av1(packet);
    case Codec::other: break;
  }
  return {};
}

PacketHeader Bitstream::inspect_units(Bytes packet) {
  PacketHeader header{.shown = false, .disposable = true};
  while (!packet.empty()) {
    const std::size_t room = after(packet, length_bytes_).size();
    header.malformed |= length_of(packet, length_bytes_) > room;
    const Bytes unit = take_unit(packet, length_bytes_);
    header.malformed |= unit.empty();
    if (unit.empty()) continue;
    const Unit kind = codec_ == Codec::h264 ? read_h264_unit(unit, header)
                                            : read_hevc_unit(unit, sub_layers_, header);
    if (kind == Unit::slice || kind == Unit::spare_slice) {
      header.shown = true;
      header.splice |= std::exchange(sequence_ended_, false) && header.entry != Entry::closed;
    }
    if (kind == Unit::sequence_end) sequence_ended_ = true;
    if (kind != Unit::other && kind != Unit::spare_slice) header.disposable = false;
    if (kind == Unit::picture_set) header.picture_set = true;
    if (kind == Unit::sequence_set) {
      header.sequence_set = true;
      header.signature = hash(unit);
      note_sequence_set(unit);
    }
    if (kind == Unit::sequence_set || kind == Unit::picture_set) {
      header.foreign_sets |= as_text(extradata_).find(as_text(unit)) == std::string_view::npos;
    }
  }
  if (!header.shown) header.entry = Entry::none;
  header.disposable &= header.shown;
  return header;
}

Bytes take_h264_picture(Bytes& rest) {
  PacketHeader header;
  std::size_t length = rest.size();
  std::size_t slices_end = 0;
  for (Bytes units = rest; !units.empty() && length == rest.size();) {
    const Bytes unit = take_unit(units, 0);
    if (unit.empty() || (unit[0] & 31) > 5) continue;
    read_h264_unit(unit, header);
    if (header.pictures > 1) length = slices_end;
    slices_end = unit.data() + unit.size() - rest.data();
  }
  return std::exchange(rest, rest.subspan(length)).first(length);
}

int find_x264_build(Bytes packet) {
  constexpr std::string_view kLabel = "x264 - core ";
  const std::string_view text = as_text(first(packet, 1024));
  const std::size_t at = text.find(kLabel);
  int build = -1;
  if (at != std::string_view::npos) {
    std::from_chars(text.data() + at + kLabel.size(), text.data() + text.size(), build);
  }
  return build;
}

}  // namespace reelfeed
