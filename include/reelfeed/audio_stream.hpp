#pragma once
#include <string>

namespace reelfeed {

/// An audio stream, as the file's header describes it.
struct AudioStreamInfo {
  int stream_index = 0;  ///< Among all streams of the file, as ffprobe numbers them.
  std::string codec{};   ///< FFmpeg's name for it.
  int sample_rate = 0;   ///< This and the next are 0 if the start of the file does not tell.
  int channels = 0;
  std::string language{};  ///< As the file states it, such as "eng". Empty if it is unknown.
};

}  // namespace reelfeed
