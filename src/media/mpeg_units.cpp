#include "media/mpeg_units.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <string>

namespace reelfeed {
namespace {

bool is_disposable_mpeg2(Bytes packet) {
  constexpr int kBidirectional = 3;
  bool any = false;
  for (StartCodes codes(packet); codes; codes.next()) {
    const Bytes rest = codes.rest();
    if (rest.size() < 2) break;
    switch (codes.code()) {
      case mpeg2::kSequence:
      case mpeg2::kGop: return false;
      case mpeg2::kExtension:
        if (rest[0] >> 4 == mpeg2::kMatrixExtension) return false;
        break;
      case mpeg2::kPicture:
        if ((rest[1] >> 3 & 7) != kBidirectional) return false;
        any = true;
        break;
      default: break;
    }
  }
  return any;
}

bool has_vol(Bytes packet) {
  for (StartCodes codes(packet); codes && codes.code() != mpeg4::kVop; codes.next()) {
    if (mpeg4::is_vol(codes.code())) return true;
  }
  return false;
}

}  // namespace

MpegSyntax mpeg_syntax(const Stream& stream) {
  if (stream.codec == "mpeg4") return MpegSyntax::mpeg4;
  return stream.codec == "mpeg1video" || stream.codec == "mpeg2video" ? MpegSyntax::mpeg2
                                                                      : MpegSyntax::none;
}

bool has_codec_tag(const Stream& stream, std::initializer_list<std::string_view> tags) {
  std::string own;
  for (int shift = 0; shift < 32; shift += 8) {
    own += static_cast<char>(std::toupper(static_cast<std::uint8_t>(stream.codec_tag >> shift)));
  }
  return std::ranges::count(tags, own) > 0;
}

std::size_t StartCodes::find(std::size_t from) const {
  for (std::size_t one = from + 2; one + 1 < packet_.size(); ++one) {
    const void* found = std::memchr(&packet_[one], 1, packet_.size() - 1 - one);
    if (!found) break;
    one = static_cast<const std::uint8_t*>(found) - packet_.data();
    if (packet_[one - 1] == 0 && packet_[one - 2] == 0) return one - 2;
  }
  return packet_.size();
}

bool is_disposable_mpeg(Bytes packet, MpegSyntax syntax) {
  if (syntax == MpegSyntax::mpeg2) return is_disposable_mpeg2(packet);
  const StartCodes codes(packet);
  return codes && codes.code() == mpeg4::kVop && !codes.rest().empty() && codes.rest()[0] >> 6 == 2;
}

bool lacks_mpeg_picture(Bytes packet, MpegSyntax syntax) {
  constexpr std::size_t kLongestFiller = 8;  // Some writers drop a frame with a byte or two.
  constexpr std::size_t kLongestHeaders = 256;
  if (packet.size() <= kLongestFiller) return false;
  StartCodes codes(packet);
  const bool only_headers = codes.offset() == 0 && packet.size() <= kLongestHeaders;
  const int picture = syntax == MpegSyntax::mpeg4 ? mpeg4::kVop : mpeg2::kPicture;
  while (codes && codes.code() != picture) codes.next();
  return !codes && !only_headers;
}

std::vector<std::uint8_t> headers_before(Bytes packet, const Stream& stream) {
  // Of two VOL headers in a packet, libavcodec reads only the first.
  if (mpeg_syntax(stream) != MpegSyntax::mpeg4 || !has_vol(packet)) return stream.start_headers;
  std::vector<std::uint8_t> headers;
  for (StartCodes codes(stream.start_headers); codes; codes.next()) {
    const Bytes unit = codes.unit();
    if (!mpeg4::is_vol(codes.code())) headers.insert(headers.end(), unit.begin(), unit.end());
  }
  return headers;
}

}  // namespace reelfeed
