#pragma once
#include <map>
#include <optional>
#include <string>

#include "sink/video_settings.hpp"

namespace reelfeed {

/// FFmpeg's options for an encoder, by name.
struct EncoderOptions {
  std::map<std::string, std::string> quality;  ///< If one is refused, so is `--crf`.
  std::map<std::string, std::string> preset;   ///< Likewise for `--preset`.
  std::map<std::string, std::string> others;   ///< Not every release of an encoder has these.
};

/// Options for a quality that does not depend on the size, for closed GOPs, and for headers that
/// do not depend on a segment's content. `gpu` is the one that NVENC is to use. It opens no
/// encoder. Throws UsageError for a `--crf` or `--preset` that the encoder would take and then not
/// follow.
EncoderOptions encoder_options(const VideoSettings& settings, int threads, std::optional<int> gpu);

/// Why NVENC does not start even for a small 8-bit picture, by FFmpeg's error code.
std::string nvenc_failure(const std::string& encoder, int code, std::optional<int> gpu);

}  // namespace reelfeed
