// The syntax is that of ISO/IEC 13818-2, 6.2.
#include <algorithm>
#include <string_view>
#include <tuple>
#include <utility>

#include "media/bit_reader.hpp"
#include "media/mpeg_headers.hpp"
#include "media/mpeg_units.hpp"

namespace reelfeed {
namespace {

class Mpeg2Headers final : public MpegHeaders {
 public:
  bool read_extradata(Bytes extradata) {
    Contents contents;
    const bool readable = read(extradata, contents) && contents.pictures == 0;
    closed_gop_ = false;
    return readable && !contents.gop;
  }

  bool add(Bytes packet) override {
    const Sequence before = sequence_;
    Contents contents;
    if (ended_ || !read(packet, contents)) return false;
    MpegPicture& picture =
        pictures.emplace_back(MpegPicture{.size = static_cast<std::int32_t>(packet.size())});
    if (!entered_ && contents.type != kIntra) {
      // After either header, libavcodec would show pictures that predict from a grey one.
      return !contents.sequence && !contents.gop;
    }
    // A sequence end code alone makes libavcodec output the picture that it holds.
    if (contents.pictures == 0) return ended_ = !contents.sequence && !contents.stray_slices;
    if (!contents.is_frame() || (entered_ && contents.stray_slices) || sequence_.width == 0) {
      return false;
    }
    if (!entered_) {
      first_ = sequence_;
      start_headers = std::move(contents.headers);
      low_delay = sequence_.low_delay;
    }
    if (sequence_.fixed() != first_.fixed()) return false;
    if (contents.type == kIntra) {
      picture.entry =
          (contents.sequence || (sequence_.bytes == first_.bytes && !contents.loaded)) &&
          (contents.display || sequence_.display == first_.display);
    }
    const bool resized = sequence_.width != before.width || sequence_.height != before.height;
    if (!entered_ || resized || sequence_.shape() != before.shape()) {
      if (!picture.entry) return false;
      surely_restarted_ = !entered_ || resized;
      picture.restarts = entered_ = true;
      references_ = 0;
    }
    if (field_order == FieldOrder::progressive && !sequence_.progressive) {
      field_order = contents.field_order;
    }
    if (contents.type != kBidirectional) {
      references_ = std::min(references_ + 1, 2);
      picture.kind = MpegPicture::Kind::reference;
      return true;
    }
    if (references_ == 2 || closed_gop_) picture.kind = MpegPicture::Kind::bidirectional;
    // Not every change of shape makes libavcodec forget its reference pictures.
    return !low_delay && (picture.kind != MpegPicture::Kind::none || surely_restarted_);
  }

 private:
  static constexpr int kIntra = 1;
  static constexpr int kBidirectional = 3;
  static constexpr int kTopField = 1;
  static constexpr int kFrame = 3;

  struct Sequence {
    std::vector<std::uint8_t> bytes;    ///< Of the header and its sequence extension.
    std::vector<std::uint8_t> display;  ///< It outlasts a sequence header that has none.
    std::int64_t width = 0;
    std::int64_t height = 0;
    std::int64_t aspect = 0;
    std::int64_t display_size = 0;
    std::int64_t chroma = 1;
    bool extended = false;
    bool progressive = true;
    bool low_delay = false;
    bool tmpgenc = false;  ///< User data for which libavcodec changes the DC precision.

    /// What libavcodec does not follow if it changes.
    std::tuple<bool, std::int64_t, bool, bool> fixed() const {
      return {extended, chroma, low_delay, tmpgenc};
    }
    /// What may make it start afresh. Interlaced frames have an even number of macroblock rows.
    std::tuple<std::int64_t, std::int64_t, bool> shape() const {
      return {aspect, display_size, progressive && (height + 15) / 16 % 2 != 0};
    }
  };

  /// What one packet holds.
  struct Contents {
    std::vector<std::uint8_t> headers;  ///< Those of the sequence, with their user data.
    bool sequence = false;
    bool display = false;
    bool gop = false;
    bool loaded = false;  ///< Before it, an extension had replaced the sequence's matrices.
    bool stray_slices = false;
    int pictures = 0;
    int type = 0;       ///< Of the first picture.
    int structure = 0;  ///< The sum over its pictures. Two fields of unlike parity make a kFrame.
    int slice_row = 0;  ///< Of the last slice of the last picture, from 1.
    bool lacks_extension = false;
    FieldOrder field_order = FieldOrder::progressive;

    bool is_frame() const { return structure == kFrame && slice_row > 0; }
  };

  bool read(Bytes packet, Contents& contents) {
    contents.loaded = matrices_loaded_;
    for (StartCodes codes(packet); codes; codes.next()) {
      const int code = codes.code();
      bool good = true;
      if (code == mpeg2::kPicture) {
        good = read_picture(BitReader(codes.rest()), contents);
      } else if (code <= mpeg2::kLastSlice) {
        contents.stray_slices |= contents.pictures == 0;
        // Slices that step back belong to a picture whose header is lost.
        good = contents.pictures == 0 ||
               (std::exchange(contents.slice_row, code) <= code && !contents.lacks_extension);
      } else if (code == mpeg2::kSequence) {
        good = contents.pictures == 0 && read_sequence(codes);
        contents.sequence = true;
      } else if (code == mpeg2::kExtension) {
        good = read_extension(codes, contents);
      } else if (code == mpeg2::kGop) {
        BitReader bits(codes.rest());
        bits.skip(25);
        closed_gop_ = bits.flag();
        contents.gop = true;
        good = contents.pictures == 0;
      } else if (code == mpeg2::kUserData) {
        constexpr std::string_view kMark = "TMPGEXS";
        const Bytes unit = codes.unit();
        if (std::search(unit.begin(), unit.end(), kMark.begin(), kMark.end()) != unit.end()) {
          sequence_.tmpgenc = true;
          good = entered_ || contents.pictures == 0;
        }
      }
      if (!good) return false;
      const bool lasts =
          code == mpeg2::kSequence || code == mpeg2::kExtension || code == mpeg2::kUserData;
      if (lasts && !entered_ && contents.pictures == 0) {
        const Bytes unit = codes.unit();
        contents.headers.insert(contents.headers.end(), unit.begin(), unit.end());
      }
    }
    return true;
  }

  bool read_sequence(const StartCodes& codes) {
    constexpr std::size_t kMatrixBits = 512;
    constexpr std::int64_t kMostRows = 2800;  // Above this, a slice's code is not its row.
    BitReader bits(codes.rest());
    sequence_.width = bits.bits(12);
    sequence_.height = bits.bits(12);
    sequence_.aspect = bits.bits(4);
    bits.skip(4 + 18);
    const bool marker = bits.flag();
    bits.skip(10 + 1);
    for (int matrix = 0; matrix < 2; ++matrix) {
      if (bits.flag()) bits.skip(kMatrixBits);
    }
    const Bytes unit = codes.unit();
    sequence_.bytes.assign(unit.begin(), unit.end());
    sequence_.chroma = 1;
    sequence_.extended = false;
    sequence_.progressive = true;
    matrices_loaded_ = false;
    return marker && bits.good() && bits.bits(23) == 0 && sequence_.width > 0 &&
           sequence_.height > 0 && sequence_.height <= kMostRows;
  }

  bool read_extension(const StartCodes& codes, Contents& contents) {
    BitReader bits(codes.rest());
    switch (bits.bits(4)) {
      case mpeg2::kSequenceExtension: {
        const Bytes unit = codes.unit();
        sequence_.bytes.insert(sequence_.bytes.end(), unit.begin(), unit.end());
        sequence_.extended = true;
        bits.skip(8);
        sequence_.progressive = bits.flag();
        sequence_.chroma = bits.bits(2);
        sequence_.width |= bits.bits(2) << 12;
        const bool too_high = bits.bits(2) != 0;
        bits.skip(12 + 1 + 8);
        sequence_.low_delay = bits.flag();
        return contents.sequence && contents.pictures == 0 && !too_high;
      }
      case mpeg2::kDisplayExtension: {
        const Bytes unit = codes.unit();
        sequence_.display.assign(unit.begin(), unit.end());
        bits.skip(3);
        // Without a colour description of its own, it leaves the last one in force.
        contents.display = bits.flag();
        if (contents.display) bits.skip(24);
        sequence_.display_size = bits.bits(14 + 1 + 14);
        return contents.pictures == 0;
      }
      case mpeg2::kMatrixExtension: return matrices_loaded_ = true;
      case mpeg2::kCodingExtension: return read_coding_extension(bits, contents);
      default: return true;
    }
  }

  bool read_picture(BitReader bits, Contents& contents) const {
    bits.skip(10);
    const auto type = static_cast<int>(bits.bits(3));
    if (type < kIntra || type > kBidirectional) return false;
    if (contents.pictures++ == 0) {
      contents.type = type;
    } else if (contents.pictures > 2 || contents.slice_row == 0 ||
               (type == kBidirectional) != (contents.type == kBidirectional)) {
      return false;
    }
    contents.slice_row = 0;
    contents.lacks_extension = sequence_.extended;
    if (!sequence_.extended) contents.structure += kFrame;
    return true;
  }

  bool read_coding_extension(BitReader& bits, Contents& contents) const {
    if (contents.pictures == 0) return !entered_;  // The stream was cut just before it.
    if (!std::exchange(contents.lacks_extension, false)) return false;
    bits.skip(16 + 2);
    const auto structure = static_cast<int>(bits.bits(2));
    const bool top_field_first = bits.flag();
    bits.skip(7);
    const bool progressive = bits.flag();
    if (contents.pictures == 1 && !progressive) {
      const bool top = structure == kFrame ? top_field_first : structure == kTopField;
      contents.field_order = top ? FieldOrder::top_first : FieldOrder::bottom_first;
    }
    contents.structure += structure;
    return structure == kFrame || (structure != 0 && !progressive && !sequence_.progressive);
  }

  Sequence sequence_;
  Sequence first_;  ///< At the first key frame.
  bool matrices_loaded_ = false;
  bool closed_gop_ = false;
  bool entered_ = false;
  bool ended_ = false;
  bool surely_restarted_ = false;
  int references_ = 0;  ///< Since the last restart, up to 2.
};

}  // namespace

std::unique_ptr<MpegHeaders> follow_mpeg2_headers(const Stream& stream) {
  // For these, libavcodec makes up a sequence header.
  if (has_codec_tag(stream, {"VCR2", "BW10"})) return nullptr;
  auto headers = std::make_unique<Mpeg2Headers>();
  return headers->read_extradata(stream.extradata) ? std::move(headers) : nullptr;
}

}  // namespace reelfeed
