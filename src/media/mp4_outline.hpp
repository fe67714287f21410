#pragma once
#include <optional>

#include "io/byte_source.hpp"
#include "media/outline.hpp"

namespace reelfeed {

/// The frames' times from an MP4's sample tables, at a small part of the cost of an index. The
/// outline has no size.
///
/// It gives nothing unless each sample is certain to be one frame that is shown: one track of
/// progressive H.264 at a constant rate, which is whole, starts with an IDR picture, and loses no
/// frame to an edit list. Any file is safe to pass. Throws InputError if it cannot be read.
std::optional<Outline> outline_of_plain_mp4(const ByteSource& file);

}  // namespace reelfeed
