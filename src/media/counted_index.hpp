#pragma once
#include "media/video_index.hpp"

namespace reelfeed {

/// Indexes a stream whose packets do not tell which frames they give, by decoding all of it.
/// Its key frames become random access points if decoding from each gives the same pixels.
Index index_by_decoding(const VideoInput& input, CancelToken& cancel);

/// Whether the decoder predicts from a grey picture where a stream starts inside a GOP. The
/// pictures that it outputs before the first key frame then do not count as frames.
bool predicts_from_grey(const Stream& stream);

}  // namespace reelfeed
