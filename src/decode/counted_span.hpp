#pragma once
#include "decode/cpu_decoder.hpp"

namespace reelfeed {

/// Decodes a span of a counted stream. After damage, all frames up to the next key frame count as
/// damaged. Without `on_loss`, it throws InputError if one of those is wanted, or if frames may
/// have gone missing.
void decode_counted(const Span& span, CancelToken& cancel, const FrameHandler& on_frame,
                    const LossHandler& on_loss, bool strict);

}  // namespace reelfeed
