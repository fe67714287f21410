#pragma once

namespace reelfeed {

/// What the sound of a video becomes: float32 samples, nominally from -1 to 1.
struct AudioOptions {
  int rate = 16000;  ///< Samples a second, from 1,000 to 384,000.
  /// 0 gives mono without a channel axis. Any other number gives that many rows of samples.
  int channels = 0;
  int stream = 0;  ///< Which of the file's audio streams.
};

}  // namespace reelfeed
