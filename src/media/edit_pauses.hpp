#pragma once
#include "media/demuxer.hpp"

namespace reelfeed {

/// libavformat takes a pause after an MP4's first edit for an edit at the start of the track. This
/// marks those samples as discarded, so their packets come like any that an edit list hides.
/// Throws InputError if they cannot be told from the others.
void hide_pauses(Demuxer& demuxer, AVStream& video);

}  // namespace reelfeed
