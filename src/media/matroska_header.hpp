#pragma once
#include "io/input_file.hpp"

namespace reelfeed {

/// The PixelCrop elements of the video track with this number among the video tracks.
Margins matroska_crop(const InputFile& file, int number, Size size);

}  // namespace reelfeed
