#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "reelfeed/audio_stream.hpp"
#include "reelfeed/frame_options.hpp"

namespace reelfeed {

struct AudioFileInfo {
  AudioStreamInfo stream;     ///< With the rate of the decoder's output.
  std::string sample_format;  ///< FFmpeg's name for that of the decoder.
  std::int64_t bit_rate = 0;  ///< 0 if the file does not tell.
  std::pair<int, int> time_base;
  double start = 0;  ///< The timestamp of the first sample, in seconds,
  double end = 0;    ///< and of the end of the last.
};

/// One audio stream of a file that need have no video, as FFmpeg gives it: on the file's own clock,
/// and mixed with libswresample's default gains. For sound that goes with frames, use
/// Video::audio(). Failures throw a subclass of Error. Threads: any number may call it at once.
class AudioFile {
 public:
  /// `stream_index` counts all streams of the file. By default it is the one that FFmpeg finds
  /// best.
  explicit AudioFile(const std::string& path, std::optional<int> stream_index = {},
                     const Poll& poll = {});
  /// From the content of a file.
  explicit AudioFile(std::vector<std::uint8_t> bytes, std::optional<int> stream_index = {},
                     const Poll& poll = {});

  const AudioFileInfo& info() const;
  /// float32 in host memory, channels × `count`. Sample number n has the timestamp n / `rate`.
  Tensor read(std::int64_t first, std::int64_t count, int rate, int channels,
              const Poll& poll = {}) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace reelfeed
