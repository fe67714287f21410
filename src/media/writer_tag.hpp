// The tag by which an MP4 file says that reelfeed wrote it. docs/formats.md describes it.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "media/header_tree.hpp"

namespace reelfeed {

/// For a video whose times were counted in `time_base`, which may be coarser than its track's, and
/// which lasts `length` of those ticks. What FFmpeg writes as a track's length depends on its
/// version.
std::string writer_tag(Ratio time_base, std::int64_t length);

/// In the ticks of a track.
struct WrittenTimes {
  std::int64_t resolution = 1;  ///< A tick of the tag's time base.
  std::int64_t length = 0;      ///< From the start of the first frame to the end of the last.
};

/// Nothing if the file has no such tag, or if the track does not fit it.
std::optional<WrittenTimes> read_written_times(HeaderTree& tree, HeaderTree::Part track);

}  // namespace reelfeed
