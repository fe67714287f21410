#pragma once
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/frame.hpp"
#include "write/host_array.hpp"

namespace reelfeed {

/// The frames of a caller's tensor.
class GivenFrames {
 public:
  /// `axes` are as TensorFormat gives them for `layout`. Throws UsageError for another shape or
  /// type.
  GivenFrames(HostArray array, std::array<int, 4> axes, const std::string& layout);

  std::int64_t count() const { return count_; }
  Size size() const { return size_; }
  /// Whether many of a frame's floats are far outside 0 to 1, as they are on another scale. A
  /// model's overshoot is not.
  bool is_out_of_range(std::int64_t frame) const;
  /// A frame as 16-bit RGB in `memory`. Floats are clamped.
  Frame convert(std::int64_t frame, std::vector<std::uint16_t>& memory) const;

 private:
  const std::uint8_t* sample(std::int64_t frame, std::int64_t y, std::int64_t x, int channel) const;

  HostArray array_;
  std::int64_t count_ = 1;
  Size size_;
  std::array<std::ptrdiff_t, 4> steps_{};  ///< Of time, height, width and channel, in bytes.
};

}  // namespace reelfeed
