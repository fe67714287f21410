#pragma once
#include <filesystem>

#include "core/cancel_token.hpp"
#include "core/span.hpp"

namespace reelfeed {

/// The video stream that FFmpeg's av_find_best_stream() chooses.
inline constexpr int kBestStream = -1;

struct VideoInput {
  std::filesystem::path path;
  Extent extent{};
  int stream = 0;  ///< Which of the video streams that are not cover art, or kBestStream.
  /// Index what is left of a file that is cut short or has lost packets, and note that in
  /// `Stream::flaw`, instead of throwing. Decoding the frames that are lost throws.
  bool salvage = false;
};

/// Indexes one video stream of a file. Frame N of the index is the N-th frame that a full
/// sequential decode shows. Throws InputError, also if there is no frame.
Index index_video(const VideoInput& input, CancelToken& cancel);

}  // namespace reelfeed
