#pragma once
#include "media/bitstream.hpp"
#include "media/ffmpeg.hpp"

namespace reelfeed {

/// Finds the picture order count of H.264 and HEVC packets, and the field order of H.264.
class OrderParser {
 public:
  explicit OrderParser(const Stream& stream);

  /// Of the first picture in `packet`, which is padded as FFmpeg needs.
  int order_of(Bytes packet);

  /// 1 if that picture is a top field of H.264, -1 if a bottom field, and else 0.
  int parity() const;

  /// Lets that picture count for field_order(). The first call must not be for a second field.
  void note_fields(const PacketHeader& header, const Bitstream& bitstream);
  /// Of the first interlaced picture.
  FieldOrder field_order() const;

 private:
  av::Handle<AVCodecParserContext> parser_;
  av::Handle<AVCodecContext> context_;
  FieldOrder field_order_ = FieldOrder::progressive;
  bool codes_fields_ = false;
  bool repeats_fields_ = false;
};

}  // namespace reelfeed
