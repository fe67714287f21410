#pragma once
#include "core/frame.hpp"

namespace reelfeed {

/// The orientation in a JPEG file's Exif block; upright if there is none, or it is damaged.
Orientation exif_orientation(Bytes jpeg);

}  // namespace reelfeed
