#include "reelfeed/tensor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tensor/block_pool.hpp"
#include "tensor/caller_scope.hpp"

namespace reelfeed {

std::size_t size_of(DType dtype) {
  switch (dtype) {
    case DType::uint8: return 1;
    case DType::float16:
    case DType::bfloat16: return 2;
    case DType::float32: return 4;
    default: return 8;
  }
}

std::size_t Tensor::bytes() const {
  std::size_t count = size_of(dtype);
  for (const std::int64_t length : shape) {
    if (length < 0 || __builtin_mul_overflow(count, length, &count) || count >> 62 != 0) {
      throw UsageError(fmt::format("no tensor has the shape ({})", fmt::join(shape, ", ")));
    }
  }
  return count;
}

Tensor Tensor::empty(std::vector<std::int64_t> shape, DType dtype, int device) {
  const CallerScope inside(device);
  return allocate_tensor(std::move(shape), dtype, device, CancelToken());
}

Tensor allocate_tensor(std::vector<std::int64_t> shape, DType dtype, int device,
                       const CancelToken& cancel) {
  Tensor tensor{nullptr, std::move(shape), dtype, device};
  tensor.memory = BlockPool::of(device).take(tensor.bytes(), cancel);
  if (tensor.memory) return tensor;
  if (device == Tensor::kHost) throw std::bad_alloc();
  throw DeviceError(fmt::format("a tensor of ({}) takes {:.2f} GB, and cuda:{} has {:.2f} GB free",
                                fmt::join(tensor.shape, ", "), tensor.bytes() / 1e9, device,
                                free_bytes_on_gpu(device) / 1e9));
}

Tensor Tensor::to_host() const {
  if (device == kHost) return *this;
  Tensor copy = empty(shape, dtype);
  wait_for_gpu(device);
  copy_from_gpu(device, data(), copy.data(), bytes());
  return copy;
}

}  // namespace reelfeed
