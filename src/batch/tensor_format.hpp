#pragma once
#include "core/span.hpp"
#include "ops/pass.hpp"
#include "reelfeed/frame_options.hpp"

namespace reelfeed {

/// What a Loader changes in the operations for one clip.
struct Framing {
  std::optional<Size> cover{};           ///< The result is resized and cropped to this size.
  std::optional<float> crop_position{};  ///< As in Recipe.
  SharedWindows* windows = nullptr;      ///< Of the view's cameras so far. It gains this one's.
};

/// The part of FrameOptions that says what frames become, checked and parsed.
class TensorFormat {
 public:
  /// Throws UsageError.
  TensorFormat(const FrameOptions& options, bool for_training);

  DType dtype() const { return dtype_; }
  /// The recipe for a video's frames, which are all fitted to the output size of the first. Throws
  /// a UsageError that names the video.
  Recipe recipe(const Stream& stream, std::uint64_t seed, const Framing& framing = {}) const;
  /// Returns `recipe` with this format's sample type and normalisation.
  Recipe with_samples(Recipe recipe) const;

  std::vector<std::int64_t> clip_shape(std::int64_t frames, Size size) const;
  /// Where frame `place` lies in a clip of that shape.
  Planes planes(std::uint8_t* clip, std::int64_t frames, Size size, std::int64_t place) const;
  /// The indices of the time, height, width and channel axes in a clip's shape.
  std::array<int, 4> axes() const;

 private:
  enum class AxisOrder { thwc, tchw, cthw };

  DType dtype_;
  AxisOrder order_;
  Recipe recipe_;
};

/// Throws UsageError for a type that frames cannot have.
SampleType sample_type(DType dtype);

}  // namespace reelfeed
