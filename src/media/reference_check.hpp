#pragma once
#include "media/bitstream.hpp"
#include "media/h264_references.hpp"
#include "media/hevc_references.hpp"

namespace reelfeed {

/// Finds the H.264 and HEVC pictures that predict from one that is not in the stream. Both
/// libavcodec and NVDEC put another picture in its place, and report nothing to their caller.
/// Any bytes are safe to pass.
class ReferenceCheck {
 public:
  /// `stream` is of one of those two codecs.
  explicit ReferenceCheck(const Stream& stream);

  /// Takes the packets in decoding order, from where a decoder starts. The leading pictures of an
  /// open GOP at that start do not count.
  bool lacks_reference(Bytes packet);
  /// For a stream whose container replaces the parameter sets along the way.
  void change_extradata(Stream stream, Bytes extradata);

 private:
  void read_extradata();
  bool take(Bytes unit, bool recovers);

  Bitstream bitstream_;
  H264References h264_;
  HevcReferences hevc_;
};

}  // namespace reelfeed
