#include "media/bitstream.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <string_view>
#include <utility>

#include "media/big_endian.hpp"
#include "media/sei.hpp"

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

enum class Unit {
  invalid,
  other,
  sei,
  dolby_vision,
  sps,
  pps,
  slice,
  disposable_slice,
  sequence_end,
  needed
};

Unit read_h264_unit(Bytes unit, PacketHeader& header) {
  const int type = unit[0] & 31;
  // A picture's first slice starts at macroblock 0, whose code is the bit 1.
  if ((type == 1 || type == 2 || type == 5) && unit.size() > 1) header.pictures += unit[1] >> 7;
  switch (type) {
    case 1:
    case 2: return (unit[0] & 0x60) == 0 ? Unit::disposable_slice : Unit::slice;
    case 5: header.entry = Entry::closed; return Unit::slice;
    case 6: return Unit::sei;
    case 7: return Unit::sps;
    case 8: return Unit::pps;
    default: return type == 0 ? Unit::invalid : Unit::other;
  }
}

Unit read_hevc_unit(Bytes unit, int sub_layers, PacketHeader& header) {
  if (unit.size() < 2 || (unit[1] & 7) == 0) return Unit::invalid;
  const int type = unit[0] >> 1 & 63;  // Table 7-1 of H.265.
  const bool base_layer = (unit[0] & 1) == 0 && unit[1] >> 3 == 0;
  if (!base_layer || type == 32) return Unit::needed;
  if (type == 19 || type == 20) {
    header.entry = Entry::closed;
    header.drops_prior = unit.size() > 2 && unit[2] & 64;
  }
  if (type == 21) header.entry = Entry::open;
  if (type >= 16 && type <= 18) header.splice = true;
  if (type == 36 || type == 37) return Unit::sequence_end;
  if (type == 33) return Unit::sps;
  if (type == 34) return Unit::pps;
  if (type == 39 || type == 40) return Unit::sei;
  if (type == 62) return Unit::dolby_vision;
  if (type >= 32) return Unit::other;
  // Only higher sub-layers may predict from a picture of these types (7.4.2.2), and no later
  // picture order count is derived from it (8.3.1).
  const bool spare = type <= 8 && type % 2 == 0 && sub_layers > 0 && (unit[1] & 7) == sub_layers;
  return spare ? Unit::disposable_slice : Unit::slice;
}

/// Only profile 5 has an RPU whose vdr_rpu_profile is 0.
bool is_rpu_of_profile_5(Bytes unit) {
  const std::vector<std::uint8_t> rpu = unescape(first(after(unit, 2), 8));
  return rpu.size() > 3 && rpu[0] == 25 && rpu[1] >> 2 == 2 && (rpu[3] >> 3 & 15) == 0;
}

// RFC 6386, 9.1.
PacketHeader inspect_vp8(Bytes packet) {
  const bool key = !(packet[0] & 1);
  const bool shown = packet[0] & 16;
  if (packet.size() < 3) return {.shown = shown};
  // Of a shown frame, this may be only the beginning.
  const std::size_t partition = (packet[0] | packet[1] << 8 | packet[2] << 16) >> 5;
  if ((key && big_endian(first(after(packet, 3), 3)) != 0x9D012A) ||
      (!shown && (packet[0] & 8 || partition > packet.size()))) {
    return {.shown = shown, .malformed = true};
  }
  return {.entry = key ? Entry::closed : Entry::none, .shown = shown};
}

PacketHeader inspect_vp9(Bytes packet) {
  // A damaged packet counts as shown, as hidden frames seldom have a packet of their own.
  if (packet[0] >> 6 != 0b10) return {.malformed = true};
  const int reserved = (packet[0] & 0x30) == 0x30 ? 1 : 0;  // Profile 3 has one bit more.
  const int bits = packet[0] << reserved;
  if (bits & 8) return {};  // It shows an earlier frame.
  const bool key = !(bits & 4);
  if (key && (big_endian(first(packet, 5)) >> (8 - reserved) & 0xFFFFFF) != 0x498342) {
    return {.malformed = true};
  }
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
    if (rest[0] & 128 || type == 0) return {.malformed = true};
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
      // Only a shown key frame that is not show_existing_frame resets all references.
      if (header.signature != 0 && rest[0] >> 4 == 1) header.entry = Entry::closed;
      break;
    }
    rest = after(rest, size);
  }
  return header;
}

}  // namespace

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
  for (const Bytes unit : extradata_units()) {
    PacketHeader header;
    const Unit kind =
        codec_ == Codec::h264 ? read_h264_unit(unit, header) : read_hevc_unit(unit, 0, header);
    if (kind == Unit::sps) note_sps(unit);
    if (kind == Unit::sei) note_sei(unit, header);
  }
}

std::vector<Bytes> Bitstream::extradata_units() const {
  std::vector<Bytes> units;
  Bytes rest = extradata_;
  const auto take = [&](std::size_t count, int length_bytes) {
    for (; count > 0 && !rest.empty(); --count) {
      if (const Bytes unit = take_unit(rest, length_bytes); !unit.empty()) units.push_back(unit);
    }
  };
  if (!length_prefixed()) take(SIZE_MAX, 0);
  // ISO/IEC 14496-15: avcC has a list of SPSs and one of PPSs, and hvcC a list for each type.
  const bool h264 = codec_ == Codec::h264;
  rest = after(rest, h264 ? 5 : 23);
  const std::size_t head = h264 ? 1 : 3;
  for (int list = 0; (!h264 || list < 2) && rest.size() >= head; ++list) {
    const std::size_t count = h264 ? rest[0] & (list == 0 ? 31 : 255) : rest[1] << 8 | rest[2];
    rest = after(rest, head);
    take(count, 2);
  }
  return units;
}

void Bitstream::note_sps(Bytes unit) {
  const auto set = codec_ == Codec::h264 ? read_h264_sps(unit) : read_hevc_sps(unit);
  if (!first_sps_) first_sps_ = set;
  windows_differ_ |= !set || set->corner != first_sps_->corner || set->size != first_sps_->size;
  crops_corner_ |= !set || set->corner != Size();
  allows_fields_ |= set && set->fields;
  has_mbaff_ |= set && set->mbaff;
  sub_layers_ = std::max(sub_layers_, set ? set->sub_layers : 8);
}

void Bitstream::note_sei(Bytes unit, PacketHeader& header) {
  const bool h264 = codec_ == Codec::h264;
  const Sei sei = read_sei(after(unit, h264 ? 1 : 2));
  if (h264 && sei.recovers_at_once) header.entry = Entry::open;
  picture_hashes_ |= !h264 && sei.picture_hash;
  header.recovery_point |= sei.recovery_point;
  header.timing_sei |= sei.timing.has_value();
  if (!first_timing_) first_timing_ = sei.timing;
  complete(mastering_, sei.mastering);
}

FieldOrder Bitstream::hevc_field_order() const {
  if (!first_sps_ || !first_sps_->interlaced_source) return FieldOrder::progressive;
  constexpr std::array kBottomFirst{2, 4, 6, 10, 12};  // Table D.2 of H.265.
  return std::ranges::count(kBottomFirst, first_timing_.value_or(0)) > 0 ? FieldOrder::bottom_first
                                                                         : FieldOrder::top_first;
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
  bool has_invalid = false;
  while (!packet.empty()) {
    const std::size_t room = after(packet, length_bytes_).size();
    header.malformed |= length_of(packet, length_bytes_) > room;
    const Bytes unit = take_unit(packet, length_bytes_);
    header.malformed |= unit.empty();
    if (unit.empty()) continue;
    const Unit kind = codec_ == Codec::h264 ? read_h264_unit(unit, header)
                                            : read_hevc_unit(unit, sub_layers_, header);
    if (kind == Unit::sei) note_sei(unit, header);
    if (kind == Unit::dolby_vision) dolby_vision_5_ |= is_rpu_of_profile_5(unit);
    has_invalid |= kind == Unit::invalid;
    if (kind == Unit::invalid || kind == Unit::other || kind == Unit::sei ||
        kind == Unit::dolby_vision)
      continue;
    if (kind == Unit::slice || kind == Unit::disposable_slice) {
      header.shown = true;
      header.splice |= std::exchange(sequence_ended_, false) && header.entry != Entry::closed;
    }
    if (kind == Unit::sequence_end) sequence_ended_ = true;
    if (kind != Unit::disposable_slice) header.disposable = false;
    if (kind == Unit::pps) header.pps = true;
    if (kind == Unit::sps) {
      header.sps = true;
      header.signature = hash(unit);
      note_sps(unit);
    }
    if (kind == Unit::sps || kind == Unit::pps) {
      header.foreign_sets |= as_text(extradata_).find(as_text(unit)) == std::string_view::npos;
    }
  }
  // Beside a picture, such a unit may be padding. Without one, it was the picture.
  header.malformed |= has_invalid && !header.shown;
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
