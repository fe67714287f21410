#pragma once
#include "core/frame.hpp"

namespace reelfeed {

/// The orientation in the Exif data of a JPEG, PNG, TIFF or WebP file; upright if there is none, or
/// it is damaged.
Orientation exif_orientation(Bytes image);

/// False if a TIFF file says that its colour is premultiplied, or that its extra sample is no
/// alpha.
bool tiff_alpha_is_straight(Bytes tiff);

}  // namespace reelfeed
