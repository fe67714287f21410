#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "reelfeed/frame_options.hpp"

namespace reelfeed {

/// docs/video-output.md has the full meaning of each.
struct WriteOptions {
  double fps = 8;
  std::string layout = "THWC";  ///< Or "TCHW", "CTHW".
  std::string codec{};          ///< These five are as in RunOptions.
  std::optional<double> crf{};
  std::string preset{};
  int depth = 0;
  std::optional<int> gop{};
  int threads = 0;  ///< For the encoder; 0 takes this rank's share of cores.
  bool overwrite = false;
};

/// Encodes tensors to a video file, which appears only when finish() has succeeded. It keeps no
/// frames but those that the encoder holds. Failures throw a subclass of Error.
///
/// `strides` are in elements, for a host tensor that is not dense. Threads: one call at a time.
class VideoWriter {
 public:
  /// The extension of `path` chooses the container. Missing folders are made.
  explicit VideoWriter(const std::string& path, const WriteOptions& options = {});
  VideoWriter(VideoWriter&&) noexcept;
  VideoWriter& operator=(VideoWriter&&) noexcept;
  ~VideoWriter();  ///< Without finish(), it leaves no file.

  /// Appends RGB or grey frames in the options' layout, or one frame without the time axis. They
  /// are uint8, or floats from 0 to 1, and all of one size.
  void write(const Tensor& frames, std::span<const std::int64_t> strides = {},
             const Poll& poll = {});
  /// Gives the video sound that starts with its first frame: floats from -1 to 1, of the shape
  /// (samples), (channels, samples) or (samples, channels). It copies them.
  void set_audio(const Tensor& samples, int rate, std::span<const std::int64_t> strides = {});

  double video_seconds() const;
  double audio_seconds() const;

  /// Completes the file. Returns why not every player will take it, or an empty string.
  std::string finish(const Poll& poll = {});

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reelfeed
