#pragma once
#include <optional>
#include <vector>

#include "media/muxer.hpp"

namespace reelfeed {

/// The packets of one subtitle stream, with their times in milliseconds.
using Cues = std::vector<av::Handle<AVPacket>>;

struct ConvertedSubtitles {
  av::Handle<AVCodecContext> encoder;  ///< It describes the new stream.
  Cues cues;
  int unreadable = 0;  ///< How many cues are left out.
};

/// Text subtitles in the codec of the muxer's container: mov_text, WebVTT or SubRip. Nothing for
/// bitmap subtitles, or if this FFmpeg lacks one of the two codecs.
std::optional<ConvertedSubtitles> convert_subtitles(const AVCodecParameters& codec,
                                                    const Cues& cues, const Muxer& muxer);

}  // namespace reelfeed
