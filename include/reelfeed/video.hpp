#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "reelfeed/frame_options.hpp"
#include "reelfeed/probe.hpp"

namespace reelfeed {

/// Any frames of one video, as tensors. Failures throw a subclass of Error.
///
/// It holds no file and no decoder between calls, but for a moment while it is read in order.
/// Threads: any number may call it at once.
class Video {
 public:
  explicit Video(const std::string& path, const FrameOptions& options = {}, const Poll& poll = {});
  /// From the content of a file.
  explicit Video(std::vector<std::uint8_t> bytes, const FrameOptions& options = {},
                 const Poll& poll = {});
  Video(Video&&) noexcept;
  Video& operator=(Video&&) noexcept;
  ~Video();

  const VideoInfo& info() const;
  /// Where its tensors are: Tensor::kHost, or the number of a GPU.
  int device() const;
  /// When each frame appears on the file's clock, then when the last one ends.
  std::span<const std::int64_t> ticks() const;
  /// The seconds of one tick, as a fraction.
  std::pair<int, int> time_base() const;
  /// The frame on screen this long after the first appears. Throws UsageError if there is none.
  std::int64_t frame_at(double seconds) const;

  /// These frames, in any order and with repeats, as one clip in the options' layout.
  Tensor read(std::span<const std::int64_t> frames, const Poll& poll = {});
  /// Gives up the decoders and frames that reading in order keeps for a moment.
  void stop();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reelfeed
