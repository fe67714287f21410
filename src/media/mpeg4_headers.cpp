// The syntax is that of ISO/IEC 14496-2, 6.2.
#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "media/bit_reader.hpp"
#include "media/mpeg_headers.hpp"
#include "media/mpeg_units.hpp"

namespace reelfeed {
namespace {

/// The fields of a VOL header that decide which frames are output.
struct VideoObjectLayer {
  std::int64_t type = 0;
  std::optional<bool> low_delay;
  std::int64_t ticks_per_second = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;
  bool interlaced = false;

  bool operator==(const VideoObjectLayer&) const = default;

  int time_bits() const {
    return std::max<int>(std::bit_width(static_cast<std::uint32_t>(ticks_per_second - 1)), 1);
  }
};

/// Returns nothing for damage, and for the tools that are not in the Advanced Simple profile.
std::optional<VideoObjectLayer> read_vol(BitReader bits) {
  constexpr int kSimpleStudio = 14;
  constexpr int kCoreStudio = 15;
  constexpr int kExtendedAspect = 15;
  constexpr int kGlobalMotion = 2;
  VideoObjectLayer layer;
  bits.skip(1);
  layer.type = bits.bits(8);
  if (layer.type == kSimpleStudio || layer.type == kCoreStudio) return std::nullopt;
  const bool version_1 = !bits.flag() || bits.bits(4 + 3) >> 3 == 1;
  if (bits.bits(4) == kExtendedAspect) bits.skip(16);
  if (bits.flag()) {
    bits.skip(2);
    layer.low_delay = bits.flag();
    if (bits.flag()) bits.skip(79);  // The VBV parameters.
  }
  const bool rectangular = bits.bits(2) == 0;
  bits.skip(1);
  layer.ticks_per_second = bits.bits(16);
  if (!rectangular || layer.ticks_per_second == 0) return std::nullopt;
  bits.skip(1);
  if (bits.flag()) bits.skip(layer.time_bits());
  layer.width = bits.bits(1 + 13) & 0x1FFF;
  layer.height = bits.bits(1 + 13) & 0x1FFF;
  bits.skip(1);
  layer.interlaced = bits.flag();
  bits.skip(1);
  const std::int64_t sprite = bits.bits(version_1 ? 1 : 2);
  if (sprite == kGlobalMotion) bits.skip(6 + 2 + 1);
  const bool not_8_bit = bits.flag();
  for (int matrices = bits.flag() ? 2 : 0; matrices > 0; --matrices) {
    int values = bits.flag() ? 64 : 0;
    while (values > 0 && bits.bits(8) != 0) --values;
  }
  if (!version_1) bits.skip(1);
  const bool estimates_complexity = !bits.flag();
  if (sprite % 2 != 0 || not_8_bit || estimates_complexity || !bits.good()) return std::nullopt;
  return layer;
}

class Mpeg4Headers final : public MpegHeaders {
 public:
  bool read_extradata(Bytes extradata) {
    StartCodes codes(extradata);
    Preamble preamble;
    const bool readable = read_preamble(codes, preamble) && !codes;
    vol_.clear();
    return readable;
  }

  bool add(Bytes packet) override {
    // libavcodec keeps the second VOP of a packed packet, and decodes it in place of the next
    // packet, unless that begins a new sequence.
    if (const StartCodes codes(packet); codes && codes.code() == mpeg4::kSequence) held_.clear();
    const std::vector<std::uint8_t> held = std::exchange(held_, {});
    const Bytes bytes = held.empty() ? packet : Bytes(held);
    MpegPicture& picture =
        pictures.emplace_back(MpegPicture{.offset = held.empty() ? 0 : held_offset_,
                                          .size = static_cast<std::int32_t>(bytes.size()),
                                          .held = !held.empty()});
    if (bytes.size() == 1) return true;  // DivX and Xvid write this for a frame that is delayed.

    StartCodes codes(bytes);
    Preamble preamble;
    if (!read_preamble(codes, preamble) || !layer_) return false;
    if (!codes) return !entered_ && pictures.size() == 1;  // The tail of a picture.
    if (!read_vop(BitReader(codes.rest()), preamble, picture)) return false;
    if (!packed_) return true;
    if (!entered_) return false;
    codes.next();
    while (codes && codes.code() != mpeg4::kVop && !is_header(codes.code())) codes.next();
    picture.size = static_cast<std::int32_t>(codes.offset());
    if (picture.kind == MpegPicture::Kind::none) return true;
    return hold(packet, picture.held ? 0 : picture.size);
  }

 private:
  static constexpr int kIntra = 0;
  static constexpr int kBidirectional = 2;

  /// Which headers come before a VOP in its packet.
  struct Preamble {
    bool any = false;
    bool vol = false;
    bool gov = false;
  };

  static bool is_header(int code) { return code < 0x30 || (code >= 0xB0 && code < mpeg4::kVop); }

  /// Keeps what follows `offset`, if that begins with an I-VOP or a B-VOP.
  bool hold(Bytes packet, std::int32_t offset) {
    constexpr std::size_t kShortestHeld = 8;
    const Bytes rest = packet.subspan(offset);
    StartCodes codes(rest);
    while (codes && codes.code() != mpeg4::kVop) codes.next();
    if (!codes || codes.rest().empty() || codes.rest()[0] & 0x40) return true;
    // libavcodec measures from the last bit that it read of the first VOP, which is not known here.
    if (rest.size() < kShortestHeld) return offset == 0;
    held_.assign(rest.begin(), rest.end());
    held_offset_ = offset;
    return true;
  }

  /// Advances `codes` to the first VOP, or to the end.
  bool read_preamble(StartCodes& codes, Preamble& preamble) {
    constexpr int kStudioProfiles = 14;
    for (; codes && codes.code() != mpeg4::kVop; codes.next()) {
      const int code = codes.code();
      preamble.any = true;
      bool good = true;
      if (mpeg4::is_vol(code) && !std::exchange(preamble.vol, true)) {
        const auto layer = read_vol(BitReader(codes.rest()));
        good = layer && (layer == layer_ || !has_vop_);
        layer_ = layer;
        const Bytes unit = codes.unit();
        vol_.assign(unit.begin(), unit.end());
      } else if (code == mpeg4::kGov) {
        good = read_gov(BitReader(codes.rest()));
        preamble.gov = true;
      } else if (code == mpeg4::kUserData || code == mpeg4::kVisualObject) {
        good = note_setting(codes);
      } else if (code == mpeg4::kSequence) {
        good = BitReader(codes.rest()).bits(4) != kStudioProfiles;
      }
      if (!good) return false;
    }
    return true;
  }

  /// The colour, and the encoder's name, by which libavcodec chooses its IDCT and its workarounds.
  /// Both stay in force, so they must not change after the first key frame.
  bool note_setting(const StartCodes& codes) {
    const Bytes bytes = codes.unit();
    std::string unit(bytes.begin(), bytes.end());
    while (unit.back() == 0) unit.pop_back();
    std::string name = codes.code() == mpeg4::kUserData ? unit.substr(4, 4) : "colour";
    if (name == "FFmp" || name == "ffmp") name = "Lavc";
    if (name != "colour" && name != "DivX" && name != "XviD" && name != "Lavc") return true;
    if (name == "DivX") packed_ = announces_packing(bytes.subspan(4));
    return std::exchange(settings_[name], unit) == unit || !entered_;
  }

  bool read_gov(BitReader bits) {
    const std::int64_t hours = bits.bits(5);
    const std::int64_t minutes = bits.bits(6);
    const bool marker = bits.flag();
    second_ = (hours * 60 + minutes) * 60 + bits.bits(6);
    // A decoder that started without a time code would see the clock jump here.
    for (const std::size_t i : std::exchange(untimed_entries_, {})) {
      if (pictures[i].restarts) return false;
      pictures[i].entry = false;
    }
    return marker;
  }

  bool read_vop(BitReader bits, Preamble preamble, MpegPicture& picture) {
    const std::int64_t type = bits.bits(2);
    std::int64_t seconds = 0;
    while (bits.flag()) ++seconds;
    const bool first_marker = bits.flag();
    const std::int64_t ticks = bits.bits(layer_->time_bits());
    const bool second_marker = bits.flag();
    const bool coded = bits.flag();
    if (!first_marker || !second_marker || !bits.good()) return false;
    if (!std::exchange(has_vop_, true)) low_delay = layer_->low_delay.value_or(guess_low_delay());

    if (type == kBidirectional) {
      const std::int64_t time = (last_second_ + seconds) * layer_->ticks_per_second + ticks;
      const auto from_past = static_cast<std::uint16_t>(distance_ - (time_ - time));
      if (coded && references_ == 2 && from_past > 0 && from_past < distance_) {
        picture.kind = MpegPicture::Kind::bidirectional;
      }
      if (!layer_->interlaced) return !low_delay;
      return !low_delay && picture.kind != MpegPicture::Kind::none && !preamble.any &&
             keeps_period(from_past);
    }
    follows_b_ = false;
    last_second_ = std::exchange(second_, second_ + seconds);
    const std::int64_t time = second_ * layer_->ticks_per_second + ticks;
    distance_ = static_cast<std::uint16_t>(time - std::exchange(time_, time));
    if (!coded || (!entered_ && type != kIntra)) return true;

    picture.kind = MpegPicture::Kind::reference;
    references_ = std::min(references_ + 1, 2);
    if (!std::exchange(entered_, true)) {
      picture.restarts = true;
      first_vol_ = vol_;
      bits.skip(3);
      if (layer_->interlaced) {
        field_order = bits.flag() ? FieldOrder::top_first : FieldOrder::bottom_first;
      }
      for (const auto& [name, unit] : settings_) {
        start_headers.insert(start_headers.end(), unit.begin(), unit.end());
      }
      start_headers.insert(start_headers.end(), vol_.begin(), vol_.end());
    }
    picture.entry = type == kIntra && (preamble.vol || vol_ == first_vol_);
    if (picture.entry && !preamble.gov) untimed_entries_.push_back(pictures.size() - 1);
    return true;
  }

  /// Field prediction in direct mode needs the frame period, which libavcodec takes from the first
  /// B-VOP that it sees after a VOL header. That must not depend on where decoding starts.
  bool keeps_period(int from_past) {
    if (period_ == 0) period_ = from_past;
    const bool first = !std::exchange(follows_b_, true);
    return distance_ % period_ == 0 && (first ? from_past == period_ : from_past % period_ == 0);
  }

  /// As libavcodec does, where the VOL header does not tell.
  bool guess_low_delay() const {
    constexpr int kSimple = 1;
    constexpr int kAdvancedSimple = 17;
    return layer_->type == kSimple || layer_->type == kAdvancedSimple ||
           (layer_->type == 0 && !settings_.contains("DivX"));
  }

  std::optional<VideoObjectLayer> layer_;
  std::vector<std::uint8_t> vol_;        ///< The last VOL header in a packet.
  std::vector<std::uint8_t> first_vol_;  ///< That, at the first key frame.
  std::map<std::string, std::string> settings_;
  bool packed_ = false;
  std::vector<std::uint8_t> held_;
  std::int32_t held_offset_ = 0;
  std::vector<std::size_t> untimed_entries_;  ///< Those since the last GOV header that lack one.
  bool has_vop_ = false;
  bool entered_ = false;
  bool follows_b_ = false;
  int period_ = 0;
  int references_ = 0;  ///< Up to 2.
  /// Of the last VOP that is not a B-VOP, coded or not: its whole second, that of the one before,
  /// its time in ticks, and the ticks between the two, of which libavcodec keeps 16 bits.
  std::int64_t second_ = 0;
  std::int64_t last_second_ = 0;
  std::int64_t time_ = 0;
  std::uint16_t distance_ = 0;
};

}  // namespace

bool announces_packing(Bytes user_data) {
  std::string_view text(reinterpret_cast<const char*>(user_data.data()), user_data.size());
  const auto take_number = [&] {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    text.remove_prefix(digits);
    return digits > 0;
  };
  const auto take = [&](std::string_view word) {
    const bool found = text.starts_with(word);
    if (found) text.remove_prefix(word.size());
    return found;
  };
  return take("DivX") && take_number() && (take("Build") || take("b")) && take_number() &&
         take("p");
}

std::optional<int> vop_time_bits(Bytes vol) {
  const auto layer = read_vol(BitReader(vol));
  return layer ? std::optional(layer->time_bits()) : std::nullopt;
}

std::unique_ptr<MpegHeaders> follow_mpeg4_headers(const Stream& stream) {
  // libavcodec reads the headers of these in other ways.
  if (has_codec_tag(stream, {"WV1F", "QMP4", "UMP4"})) return nullptr;
  auto headers = std::make_unique<Mpeg4Headers>();
  return headers->read_extradata(stream.extradata) ? std::move(headers) : nullptr;
}

}  // namespace reelfeed
