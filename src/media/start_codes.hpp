#pragma once
#include "core/frame.hpp"

namespace reelfeed {

/// Whether the beginning of a raw stream, or of an MPEG program stream, has a run of zeros where it
/// cannot be: zeros are stuffing only before a start code. Any bytes are safe to pass.
bool has_stray_zeros(Bytes start, bool program_stream);

}  // namespace reelfeed
