#pragma once
#include <cmath>
#include <map>

#include "media/demuxer.hpp"
#include "sink/audio_recoder.hpp"

namespace reelfeed {

/// Carries all audio streams of a video into a muxer. Times are seconds on the source's clock.
class Sound {
 public:
  /// Adds the streams to `muxer`. Packets wholly outside `from`..`to` are left out.
  Sound(const std::string& path, Muxer& muxer, double from, double to);

  /// When the earliest stream starts; infinity if there is none.
  double start() const { return start_; }
  /// Sets the time that becomes 0 in the output.
  void set_origin(double seconds) { origin_ = seconds; }
  /// Writes the packets up to about this time; with infinity, all the rest.
  void advance(double until);

 private:
  struct Track {
    AVStream* in;
    AVStream* out;
    std::unique_ptr<AudioRecoder> recoder{};
    std::int64_t shift = 0;  ///< Makes up for jumps back in the source's times.
    std::int64_t last = AV_NOPTS_VALUE;
    std::int64_t expected = 0;
    std::int64_t last_written = AV_NOPTS_VALUE;
  };

  void take(Track& track, AVPacket& packet);
  void write(Track& track, AVPacket& packet);

  Demuxer demuxer_;
  Muxer& muxer_;
  std::map<int, Track> tracks_;
  double from_;
  double to_;
  double start_ = INFINITY;
  double origin_ = 0;
  double reached_ = -INFINITY;
  bool ended_ = false;
};

}  // namespace reelfeed
