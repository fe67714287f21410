#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "reelfeed/audio_options.hpp"
#include "reelfeed/frame_options.hpp"
#include "reelfeed/probe.hpp"
#include "reelfeed/scenes.hpp"
#include "reelfeed/seek.hpp"

namespace reelfeed {

/// Any frames of one video, as tensors. Failures throw a subclass of Error.
///
/// It keeps its file open, so the name may be removed or reused. After stop(), or if a quarter of
/// the process's file descriptors are taken, it opens the name again for each call. It never gives
/// the frames of another file: one that has changed throws InputError. Threads: any number may call
/// it at once.
class Video {
 public:
  /// `path` is any input of docs/inputs.md that stands for one video. `index_cache` is a folder
  /// that keeps indexes for later runs.
  explicit Video(const std::string& path, const FrameOptions& options = {}, const Poll& poll = {},
                 const std::string& index_cache = {});
  /// From the content of a file.
  explicit Video(std::vector<std::uint8_t> bytes, const FrameOptions& options = {},
                 const Poll& poll = {});
  /// The same video with other options, without indexing it again. `options.stream` is ignored.
  Video(const Video& other, const FrameOptions& options);
  Video(Video&&) noexcept;
  Video& operator=(Video&&) noexcept;
  ~Video();

  const VideoInfo& info() const;
  /// Where its tensors are: Tensor::kHost, or the number of a GPU.
  int device() const;
  /// The PTS of each frame in units of time_base(), and then the time at which the last one ends.
  std::span<const std::int64_t> ticks() const;
  /// The seconds of one tick, as a fraction.
  std::pair<int, int> time_base() const;
  /// The frames at which decoding can start, ascending from 0.
  std::vector<std::int64_t> key_frames() const;
  /// The frame on screen this long after the first appears, or the one that `lookup` asks for.
  /// Throws UsageError if there is none.
  std::int64_t frame_at(double seconds, const TimeLookup& lookup = {}) const;

  /// These frames, in any order and with repeats, as one clip in the options' layout.
  Tensor read(std::span<const std::int64_t> frames, const Poll& poll = {});
  /// The sound from `start` to `end`, in seconds from the first frame, in host memory. Where the
  /// file has none, it is silence.
  Tensor audio(double start, double end, const AudioOptions& options = {}, const Poll& poll = {});
  /// Decodes the whole video to find its hard cuts and fades. The operations do not apply.
  std::vector<Scene> scenes(const SceneOptions& options = {}, const Poll& poll = {});
  /// Why the CPU has worked in place of a GPU, as LoaderStats::notes tells it.
  std::vector<std::string> notes() const;
  /// Closes the file, and frees the decoder and the frames that are kept for reading in order.
  void stop();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reelfeed
