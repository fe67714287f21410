#pragma once
#include "io/staged_file.hpp"
#include "media/ffmpeg.hpp"

namespace reelfeed {

/// libavformat writing one file, in the container that its name implies. Throws OutputError.
class Muxer {
 public:
  explicit Muxer(StagedFile& file);
  Muxer(const Muxer&) = delete;
  Muxer& operator=(const Muxer&) = delete;
  ~Muxer();

  AVFormatContext& context() const { return *context_; }
  bool is_mp4_or_quicktime() const;
  bool holds(AVCodecID codec) const;
  /// Also tries the parameters, which a muxer may refuse, as MP4's does MP3 below 16 kHz.
  bool holds(const AVCodecParameters& sound) const;
  AVStream& add_stream();

  /// Writes the header. The streams' time bases may change.
  void start();
  /// Consumes a packet whose times are in its stream's time base.
  void write(const AVStream& stream, AVPacket& packet);
  void finish();

 private:
  void check(int code) const;

  StagedFile& file_;
  av::Handle<AVFormatContext> context_;
};

}  // namespace reelfeed
