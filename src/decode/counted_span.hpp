#pragma once
#include "decode/cpu_decoder.hpp"

namespace reelfeed {

/// Decodes a counted stream whose index lists no packets, from its start. After damage, all frames
/// up to the next key frame count as damaged. Without `on_loss`, it throws InputError if one of
/// those is wanted, or if frames may have gone missing.
void decode_counted(const Span& span, CancelToken& cancel, const FrameHandler& on_frame,
                    const LossHandler& on_loss, bool strict);

}  // namespace reelfeed
