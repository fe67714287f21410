// All that the kernel benchmark knows of devices.
#pragma once
#include <functional>
#include <memory>
#include <vector>

#include "bench/kernels/statistics.hpp"
#include "ops/launch_shape.hpp"
#include "ops/pass.hpp"
#include "reelfeed/tensor.hpp"

namespace reelfeed::bench {

/// In seconds.
struct Samples {
  std::vector<double> cpu{};
  std::vector<double> gpu{};  ///< Empty on the CPU.
  double batch = 0;
  double peak_bytes_per_second = 0;
  double clock_share = 0;
  std::int64_t throttled = 0;
};

/// Its kernels are queued on a GPU, and done at once on the CPU.
class KernelDevice {
 public:
  KernelDevice() = default;
  KernelDevice(const KernelDevice&) = delete;
  KernelDevice& operator=(const KernelDevice&) = delete;
  virtual ~KernelDevice() = default;

  virtual std::string name() const = 0;
  /// Tensor::kHost, or the number of a GPU.
  virtual int ordinal() const = 0;
  virtual CUstream_st* stream() const = 0;
  /// How far its timer can be off, in seconds.
  virtual double resolution() const = 0;
  virtual Samples time(const std::function<void()>& launch, Stopper& stopper, double seconds) = 0;

  /// Fills a tensor with the bytes, over and over.
  virtual void fill(const Tensor& tensor, Bytes bytes) = 0;
  virtual void copy(const Tensor& from, const Tensor& to) = 0;
  virtual void spin(double seconds) = 0;
  /// Averages blocks of 2×2 in `in`, which has an even number of rows and columns.
  virtual void halve_rgba(const Tensor& in, const Tensor& out, Size block) = 0;
  virtual void transform(const Frame& in, const Recipe& recipe, const Planes& out,
                         const Launch& launch) = 0;
};

std::unique_ptr<KernelDevice> open_cpu_kernels();
/// Throws DeviceError, also in a build without CUDA or NVBench.
std::unique_ptr<KernelDevice> open_gpu_kernels(int ordinal);

/// The plain twin of halve_rgba(), for rows of `width` input pixels.
void halve_rgba_rows(const std::uint8_t* in, std::uint8_t* out, std::int64_t width,
                     std::int64_t rows);

}  // namespace reelfeed::bench
