#include "write/host_array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "batch/tensor_format.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

HostArray::HostArray(const Tensor& given, std::span<const std::int64_t> strides)
    : tensor(given.to_host()), steps(given.shape.size()) {
  if (!strides.empty() && (strides.size() != steps.size() || given.device != Tensor::kHost)) {
    throw UsageError("strides are for a tensor in host memory, and one for each axis");
  }
  const auto element = static_cast<std::ptrdiff_t>(size_of(tensor.dtype));
  std::ptrdiff_t dense = 1;
  for (std::size_t axis = steps.size(); axis-- > 0; dense *= tensor.shape[axis]) {
    steps[axis] = element * (strides.empty() ? dense : strides[axis]);
  }
}

float HostArray::load(const std::uint8_t* at) const {
  if (tensor.dtype == DType::float64)
    return static_cast<float>(*reinterpret_cast<const double*>(at));
  return load_sample(sample_type(tensor.dtype), at);
}

std::string HostArray::shape_text() const {
  return fmt::format("({})", fmt::join(tensor.shape, ", "));
}

}  // namespace reelfeed
