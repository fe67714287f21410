// The start codes of MPEG-1, MPEG-2 and MPEG-4 part 2 video. Any bytes are safe to pass.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "core/span.hpp"

namespace reelfeed {

/// MPEG-1 is a subset of `mpeg2`.
enum class MpegSyntax : std::uint8_t { none, mpeg2, mpeg4 };

MpegSyntax mpeg_syntax(const Stream& stream);

/// Whether the stream's FourCC is one of these, in either letter case.
bool has_codec_tag(const Stream& stream, std::initializer_list<std::string_view> tags);

/// ISO/IEC 13818-2, table 6-1. The codes from 1 to kLastSlice begin a slice.
namespace mpeg2 {
inline constexpr int kPicture = 0x00;
inline constexpr int kLastSlice = 0xAF;
inline constexpr int kUserData = 0xB2;
inline constexpr int kSequence = 0xB3;
inline constexpr int kExtension = 0xB5;
inline constexpr int kGop = 0xB8;

/// Table 6-2: the first four bits of an extension.
inline constexpr int kSequenceExtension = 1;
inline constexpr int kDisplayExtension = 2;
inline constexpr int kMatrixExtension = 3;
inline constexpr int kCodingExtension = 8;
}  // namespace mpeg2

/// ISO/IEC 14496-2, table 6-3.
namespace mpeg4 {
inline constexpr int kSequence = 0xB0;
inline constexpr int kUserData = 0xB2;
inline constexpr int kGov = 0xB3;
inline constexpr int kVisualObject = 0xB5;
inline constexpr int kVop = 0xB6;

inline bool is_vol(int code) { return code >> 4 == 2; }
}  // namespace mpeg4

/// Steps through the start codes of a packet.
class StartCodes {
 public:
  explicit StartCodes(Bytes packet) : packet_(packet), at_(find(0)) {}

  explicit operator bool() const { return at_ < packet_.size(); }
  void next() { at_ = find(at_ + kLength); }

  /// The byte after the prefix 00 00 01.
  int code() const { return packet_[at_ + kLength - 1]; }
  /// Where that prefix is, or at the end, the packet's size.
  std::size_t offset() const { return at_; }
  /// All of the packet that follows the start code.
  Bytes rest() const { return packet_.subspan(at_ + kLength); }
  /// The start code and its bytes, up to the next one.
  Bytes unit() const { return packet_.subspan(at_, find(at_ + kLength) - at_); }

 private:
  static constexpr std::size_t kLength = 4;

  std::size_t find(std::size_t from) const;

  Bytes packet_;
  std::size_t at_;
};

/// Whether the packet is a B-picture with no header that later pictures need.
bool is_disposable_mpeg(Bytes packet, MpegSyntax syntax);

/// Whether the packet has neither a picture nor only headers.
bool lacks_mpeg_picture(Bytes packet, MpegSyntax syntax);

/// What a decoder must be given just before this packet, if it starts there.
std::vector<std::uint8_t> headers_before(Bytes packet, const Stream& stream);

}  // namespace reelfeed
