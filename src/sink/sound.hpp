#pragma once
#include <cmath>
#include <map>

#include "core/span.hpp"
#include "media/demuxer.hpp"
#include "sink/audio_recoder.hpp"
#include "sink/edited_sound.hpp"

namespace reelfeed {

/// Carries all audio streams of a video into a muxer. Times are seconds on the source's clock.
class Sound {
 public:
  /// Adds the streams to `muxer`. Packets wholly outside `from`..`to` are left out. Nothing else
  /// may read packets from `demuxer`. Unless audio is `wanted`, it acts as if there were none.
  /// `video` is null if the file holds nothing but sound.
  Sound(Demuxer& demuxer, const Index* video, Muxer& muxer, double from, double to, bool wanted,
        bool recodes, CancelToken& cancel);

  /// When the earliest stream starts; infinity if there is none.
  double start() const { return start_; }
  /// Adds the video's next timestamp discontinuity, so that the audio is shifted there by as much.
  void add_jump(double stamp, double shift) { jumps_.emplace_back(stamp, shift); }
  /// Sets the time that becomes 0 in the output.
  void set_origin(double seconds);
  /// Writes the packets up to about this time; with infinity, all the rest.
  void advance(double until);

 private:
  struct Track {
    AVStream* in;
    AVStream* out;
    std::unique_ptr<AudioRecoder> recoder{};
    std::unique_ptr<EditedSound> edited{};  ///< If there is one, the demuxer gives no packets.
    double delay = 0;                       ///< The seconds to add to the demuxer's timestamps.
    std::int64_t shift = 0;                 ///< Makes up for timestamp discontinuities.
    std::size_t jumps_passed = 0;
    std::int64_t last = AV_NOPTS_VALUE;
    std::int64_t expected = 0;
    std::int64_t last_written = AV_NOPTS_VALUE;
    /// The latest packet before the start, if only the next can tell where it ends.
    av::Handle<AVPacket> undecided{};
  };

  std::int64_t time_of(Track& track, const AVPacket& packet) const;
  void take(Track& track, AVPacket& packet);
  void copy_or_recode(Track& track, AVPacket& packet);
  void write(Track& track, AVPacket& packet);

  Demuxer& demuxer_;
  Muxer& muxer_;
  std::map<int, Track> tracks_;
  std::vector<std::pair<double, double>> jumps_;
  double from_;
  double to_;
  double start_ = INFINITY;
  double origin_ = 0;
  double reached_ = -INFINITY;
  bool ended_ = true;  ///< No more packets are wanted from the demuxer.
};

}  // namespace reelfeed
