#pragma once
#include <functional>
#include <string>

#include "audio/audio_index.hpp"
#include "media/ffmpeg.hpp"

namespace reelfeed {

/// Any other rate comes only from damage.
constexpr bool is_sample_rate(int rate) { return rate >= 100 && rate <= 1 << 21; }

AudioCodec audio_codec_of(const AVCodecParameters& parameters);

/// libavcodec for one audio stream. It gives all samples of each packet, as the index knows which
/// of them to leave out.
class AudioDecoder {
 public:
  /// Throws an InputError that names `path`.
  AudioDecoder(const std::string& path, const AudioCodec& codec);

  /// Returns FFmpeg's error code if the packet is damaged, and otherwise 0.
  int decode(const AVPacket& packet, const std::function<void(const AVFrame&)>& on_frame);

 private:
  av::Handle<AVCodecContext> context_;
  av::Handle<AVFrame> frame_ = av::own(av_frame_alloc());
};

}  // namespace reelfeed
