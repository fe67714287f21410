#pragma once
#include <map>

#include "input/sources.hpp"
#include "loader/sample.hpp"
#include "plan/clips.hpp"

namespace reelfeed {

/// Part of each random key, so that one seed gives unrelated numbers for each purpose.
enum class Purpose : std::uint64_t { start = 1, operations, replacement, weights };

/// A video that is too short for a clip, which `short_video` may let pass.
struct TooShort : InputError {
  using InputError::InputError;
};

/// One of the videos of a row.
struct CameraVideo {
  std::string camera;  ///< Empty if the rows have no cameras.
  std::shared_ptr<const Index> index;
  Excerpt excerpt;
  double offset = 0;  ///< The time in the video, less the time in the sample.
  Rounding rounding = Rounding::any;
};

/// What tells one sample of a row from another.
struct SampleKey {
  std::int64_t epoch = 0;
  std::int64_t number = 0;  ///< Seeds its random choices.
  std::int64_t clip = 0;
  std::int64_t window = 0;
  int bucket = 0;
  std::int64_t windows = 0;  ///< How many its video had when they were counted, or 0 if none were.
};

/// Decides the frames and the operations of each view of each camera. The frames are chosen in the
/// first camera, and the others are looked up at the same times. All cameras of a view get the same
/// seed for their random operations.
class SamplePlanner {
 public:
  /// `options` must outlive it. Throws UsageError unless its `camera_ops` suit these cameras.
  SamplePlanner(const LoaderOptions& options, const std::vector<std::string>& cameras);

  /// Throws TooShort unless `short_video` lets the video give a clip.
  ClipSampler sampler(const CameraVideo& video) const;
  /// Throws InputError if a frame is not there, and UsageError if an operation does not fit.
  Sample plan(std::span<const CameraVideo> videos, const SampleKey& key) const;
  /// As TensorFormat::recipe(), but where errors are skipped, it throws InputError.
  Recipe recipe(const CameraVideo& video, std::uint64_t seed, const Framing& framing) const;

 private:
  Random random(Purpose purpose, const SampleKey& key, int view) const;
  ClipFrames frames(const CameraVideo& video, const SampleKey& key, int view) const;
  ClipFrames requested(const CameraVideo& video, std::int64_t clip) const;
  ClipFrames from_function(const Index& index, const ClipSampler& part, std::uint64_t seed) const;
  std::vector<std::int64_t> at_same_times(const CameraVideo& video, const CameraVideo& first,
                                          const ClipFrames& clip) const;
  void add_sound(const CameraVideo& video, std::span<const ClipFrames> clips,
                 std::span<Clip> views) const;
  Framing framing(const SampleKey& key, int view) const;

  const LoaderOptions& options_;
  std::map<std::string, TensorFormat> formats_;  ///< By CameraVideo::camera.
};

}  // namespace reelfeed
