// What libavcodec would make of each packet of MPEG-1, MPEG-2 or MPEG-4 part 2, judged by the
// headers alone. No I/O.
#pragma once
#include <memory>
#include <optional>
#include <vector>

#include "core/span.hpp"

namespace reelfeed {

/// What the decoder works on when it is given one packet.
struct MpegPicture {
  enum class Kind : std::uint8_t {
    none,  ///< It gives no frame.
    reference,
    bidirectional,
  };

  Kind kind = Kind::none;
  /// Its bytes. With packed B-frames they are a part of this packet or, if `held`, of the last.
  std::int32_t offset = 0;
  std::int32_t size = 0;
  bool held = false;
  /// A decoder that starts here, after headers_before(), is in the state of a full decode.
  bool entry = false;
  /// It is the first entry, or one at which the picture's size or shape changes. Nothing after it
  /// refers to anything before it.
  bool restarts = false;
};

/// Follows the headers of one stream. Any bytes are safe to pass.
class MpegHeaders {
 public:
  MpegHeaders() = default;
  MpegHeaders(const MpegHeaders&) = delete;
  MpegHeaders& operator=(const MpegHeaders&) = delete;
  virtual ~MpegHeaders() = default;

  /// Takes the next packet, and appends to `pictures`. Returns false if it is damaged, or is
  /// unusual in a way that only a decoder can judge. The object is then of no more use.
  virtual bool add(Bytes packet) = 0;

  std::vector<MpegPicture> pictures;
  /// Reference pictures are output at once, and not when the next one has been decoded.
  bool low_delay = false;
  FieldOrder field_order = FieldOrder::progressive;  ///< Of the first interlaced frame.
  std::vector<std::uint8_t> start_headers;           ///< As in Stream.
};

/// These return null if the stream's tag or extradata already rule it out.
std::unique_ptr<MpegHeaders> follow_mpeg2_headers(const Stream& stream);
std::unique_ptr<MpegHeaders> follow_mpeg4_headers(const Stream& stream);

/// DivX and Xvid announce packed B-frames by user data such as "DivX503b1393p".
bool announces_packing(Bytes user_data);
/// The length of vop_time_increment, if the VOL header can be read.
std::optional<int> vop_time_bits(Bytes vol);

}  // namespace reelfeed
