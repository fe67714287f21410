#pragma once
#include "media/ffmpeg.hpp"

namespace reelfeed {

/// PNG with libavcodec.
class PngEncoder {
 public:
  /// Takes a host frame of RGB24. The result is valid until the next call.
  Bytes encode(const Frame& frame);

 private:
  av::Handle<AVCodecContext> context_;
  av::Handle<AVPacket> packet_ = av::own(av_packet_alloc());
};

}  // namespace reelfeed
