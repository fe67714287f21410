#include "write/given_frames.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "batch/tensor_format.hpp"
#include "ops/import.hpp"
#include "ops/op.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

GivenFrames::GivenFrames(HostArray array, std::array<int, 4> axes, const std::string& layout)
    : array_(std::move(array)) {
  if (array_.tensor.dtype == DType::int64)
    throw UsageError("frames must be uint8, or floats from 0 to 1");
  std::vector<std::int64_t> shape = array_.tensor.shape;
  std::vector<std::ptrdiff_t> steps = array_.steps;
  if (shape.size() == 3) {
    shape.insert(shape.begin() + axes[0], 1);
    steps.insert(steps.begin() + axes[0], 0);
  }
  if (shape.size() != 4 || (shape[axes[3]] != 3 && shape[axes[3]] != 1)) {
    throw UsageError(fmt::format(
        "frames of the shape {} are not {} with 3 channels or 1; the layout may be THWC, TCHW or "
        "CTHW",
        array_.shape_text(), layout));
  }
  const auto [least, most] = std::minmax(shape[axes[1]], shape[axes[2]]);
  if (least < 1 || most > kLongestSide) {
    throw UsageError(fmt::format("frames of the shape {} have a side that is not from 1 to {}",
                                 array_.shape_text(), kLongestSide));
  }
  count_ = shape[axes[0]];
  size_ = {static_cast<int>(shape[axes[2]]), static_cast<int>(shape[axes[1]])};
  for (int i = 0; i < 4; ++i) steps_[i] = steps[axes[i]];
  if (shape[axes[3]] == 1) steps_[3] = 0;
}

const std::uint8_t* GivenFrames::sample(std::int64_t frame, std::int64_t y, std::int64_t x,
                                        int channel) const {
  return array_.tensor.data() + frame * steps_[0] + y * steps_[1] + x * steps_[2] +
         channel * steps_[3];
}

bool GivenFrames::is_out_of_range(std::int64_t frame) const {
  if (array_.tensor.dtype == DType::uint8) return false;
  constexpr int kGrid = 16;
  int outside = 0;
  for (int i = 0; i < kGrid * kGrid; ++i) {
    const float value = array_.load(
        sample(frame, i / kGrid * size_.height / kGrid, i % kGrid * size_.width / kGrid, i % 3));
    if (std::isnan(value) || is_off_scale(value)) ++outside;
  }
  return outside > kGrid * kGrid / 4;
}

Frame GivenFrames::convert(std::int64_t frame, std::vector<std::uint16_t>& memory) const {
  memory.resize(3 * size_.area());
  if (array_.tensor.dtype == DType::float64) {
    auto* out = reinterpret_cast<std::uint8_t*>(memory.data());
    for (int c = 0; c < 3; ++c) {
      for (int y = 0; y < size_.height; ++y) {
        for (int x = 0; x < size_.width; ++x, out += 2)
          store_sample(SampleType::u16, out, 65535 * array_.load(sample(frame, y, x, c)));
      }
    }
  } else {
    import_on_host({{const_cast<std::uint8_t*>(sample(frame, 0, 0, 0)), steps_[1], steps_[2]},
                    steps_[3],
                    sample_type(array_.tensor.dtype),
                    size_,
                    memory.data(),
                    false});
  }
  return Layout::planar_rgb(size_, 2, 2 * size_.area())
      .view({.size = size_, .model = Model::rgb, .depth = 16},
            reinterpret_cast<std::uint8_t*>(memory.data()), false);
}

}  // namespace reelfeed
