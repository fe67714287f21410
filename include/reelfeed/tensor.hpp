#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace reelfeed {

enum class DType : int { uint8, float16, bfloat16, float32, float64, int64 };

std::size_t size_of(DType dtype);

/// A dense array in row-major order, in host or GPU memory. Copies share the memory.
///
/// Stream order: a tensor that reelfeed hands out is complete, so any stream may read it at once.
/// Its memory is reused only after the last copy is destroyed, and all work that was queued on its
/// GPU by then, on whatever stream, is done. The last copy must not be destroyed during a graph
/// capture.
struct Tensor {
  static constexpr int kHost = -1;

  /// With undefined content. Throws DeviceError or std::bad_alloc if there is no room.
  static Tensor empty(std::vector<std::int64_t> shape, DType dtype, int device = kHost);

  template <typename T = std::uint8_t>
  T* data() const {
    return static_cast<T*>(memory.get());
  }
  std::size_t bytes() const;
  /// Itself if it is in host memory. Otherwise a copy, made after the work queued on its GPU.
  Tensor to_host() const;

  std::shared_ptr<void> memory{};
  std::vector<std::int64_t> shape{};
  DType dtype = DType::uint8;
  int device = kHost;  ///< Or the number of a GPU.
};

}  // namespace reelfeed
