#pragma once
#include <functional>

#include "media/ffmpeg.hpp"

namespace reelfeed {

/// One libavcodec decoder.
class SoftwareCodec {
 public:
  using PictureHandler = std::function<void(av::Handle<AVFrame>)>;

  /// With `strict`, the decoder fails on damage that it would otherwise conceal.
  /// Throws InputError if FFmpeg has no decoder for the stream.
  SoftwareCodec(const Stream& stream, int threads, bool strict);

  /// Decodes `packet`, or with null, what is left. Each picture has the `pts` of its packet.
  /// Returns FFmpeg's code for the first failure, or 0.
  int decode(const AVPacket* packet, const PictureHandler& on_picture);

 private:
  av::Handle<AVCodecContext> context_;
};

/// Whether the decoder says that it concealed damage in this picture.
bool is_damaged(const AVFrame& picture);

}  // namespace reelfeed
