#pragma once
#include <string>
#include <vector>

#include "core/cancel_token.hpp"
#include "sink/subtitle_converter.hpp"

namespace reelfeed {

/// Carries all subtitle streams of a video into a muxer. Times are seconds on the source's clock.
///
/// A cue may begin long before the part that is wanted, and may overlap later ones, so all are
/// read first, in a pass of their own over the file.
class Subtitles {
 public:
  /// Adds the streams to `muxer`, with their cues cut to `from`..`to`. `origin` becomes 0.
  /// `header` is that of the file of `video`, which is read only if it lists subtitles.
  Subtitles(const AVFormatContext& header, const Stream& video, std::span<const Jump> jumps,
            Muxer& muxer, double origin, double from, double to, CancelToken& cancel);

  /// What is left out, and why.
  const std::vector<std::string>& losses() const { return losses_; }
  /// Writes the cues that begin up to this time; with infinity, all the rest.
  void advance(double until);

 private:
  struct Track {
    AVStream* out;
    Cues cues;
    std::size_t written = 0;
  };

  void add_track(const AVStream& in, Cues cues, double from, double to);

  Muxer& muxer_;
  double origin_;
  std::vector<Track> tracks_;
  std::vector<std::string> losses_;
};

}  // namespace reelfeed
