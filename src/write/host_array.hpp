#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "reelfeed/tensor.hpp"

namespace reelfeed {

/// A caller's tensor in host memory, with any strides.
struct HostArray {
  /// `strides` are in elements, or empty if it is dense. Throws UsageError.
  HostArray(const Tensor& given, std::span<const std::int64_t> strides);

  /// The element at this address, which must be of uint8 or a float.
  float load(const std::uint8_t* at) const;
  /// As in "(2, 3)".
  std::string shape_text() const;

  Tensor tensor;
  std::vector<std::ptrdiff_t> steps;  ///< In bytes, for each axis.
};

}  // namespace reelfeed
