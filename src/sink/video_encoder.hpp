#pragma once
#include <functional>
#include <optional>

#include "media/ffmpeg.hpp"
#include "sink/video_codecs.hpp"
#include "sink/video_settings.hpp"

namespace reelfeed {

/// Sets what a container has to know of the stream, but for the codec's own header.
void describe_video(AVCodecParameters& parameters, const VideoSettings& settings);

/// Encodes one segment: `frames` frames that start with a key frame and refer to no others.
class VideoEncoder {
 public:
  /// A packet's `pts` is its frame's index in the segment.
  using PacketHandler = std::function<void(const AVPacket&)>;

  /// NVENC uses `gpu`, or without one the first that has it. Throws UsageError for settings that
  /// the encoder refuses, and DeviceError if NVENC does not start at all.
  VideoEncoder(const VideoSettings& settings, std::int64_t frames, int threads,
               std::optional<int> gpu = {});
  ~VideoEncoder();

  const AVCodecContext& context() const { return *context_; }
  Bytes extradata() const;
  /// Takes the next host frame, in the format of the settings, or null at the end.
  void encode(const Frame* frame, const PacketHandler& on_packet);

 private:
  av::Handle<AVFrame> next_picture(const Frame& frame);

  av::Handle<AVCodecContext> context_;
  FieldOrder field_order_;
  std::int64_t key_interval_;
  std::int64_t next_ = 0;
};

}  // namespace reelfeed
