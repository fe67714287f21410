#pragma once
#include <string>

#include "io/byte_source.hpp"

namespace reelfeed {

// Each takes the number of a track among the video tracks.

/// The PixelCrop elements.
Margins matroska_crop(const ByteSource& file, int number, Size size);

/// DisplayWidth and DisplayHeight, which are 0 where they are not stated.
Size matroska_display(const ByteSource& file, int number);

/// The CodecID, with a question mark for each byte that cannot be printed.
std::string matroska_codec(const ByteSource& file, int number);

}  // namespace reelfeed
