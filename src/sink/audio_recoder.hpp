#pragma once
#include <functional>

#include "audio/resampling.hpp"
#include "media/muxer.hpp"

namespace reelfeed {

/// Re-encodes audio that the output's container cannot hold: to Opus for WebM, else to AAC.
class AudioRecoder {
 public:
  /// Describes the new codec in `out`. `path` names the input in errors.
  AudioRecoder(std::string path, const AVStream& in, const Muxer& muxer, AVStream& out);

  /// Takes a packet in the input stream's time base, or null at the end. Packets come out in
  /// time_base().
  void recode(const AVPacket* packet, const std::function<void(AVPacket&)>& on_packet);
  /// Takes decoded samples in place of a packet: `count` of them from number `first` on, in
  /// time_base(), which `fill` writes.
  void recode(std::int64_t first, int count, const std::function<void(AudioPlanes)>& fill,
              const std::function<void(AVPacket&)>& on_packet);
  AVRational time_base() const { return encoder_->time_base; }

 private:
  void queue(const AVFrame& frame);
  void encode_queue(bool ends, const std::function<void(AVPacket&)>& on_packet);
  av::Handle<AVFrame> make_frame(int samples) const;
  void check(int code) const;

  std::string path_;
  AVRational time_base_;
  av::Handle<AVCodecContext> decoder_;
  av::Handle<AVCodecContext> encoder_;
  av::Handle<SwrContext> resampler_;
  av::Handle<AVAudioFifo> queue_;
  std::int64_t next_sample_ = AV_NOPTS_VALUE;
};

}  // namespace reelfeed
