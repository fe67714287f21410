#include <algorithm>
#include <cstring>

#include "bench/kernels/device.hpp"
#include "core/trace.hpp"
#include "ops/cpu_transform.hpp"
#include "ops/rows.hpp"

namespace reelfeed::bench {
namespace {

class CpuKernels final : public KernelDevice {
 public:
  std::string name() const override {
    return std::string("cpu, one thread, ") + rows::instruction_set();
  }
  int ordinal() const override { return Tensor::kHost; }
  CUstream_st* stream() const override { return nullptr; }
  double resolution() const override { return 1e-7; }

  Samples time(const std::function<void()>& launch, Stopper& stopper, double seconds) override {
    Samples samples;
    launch();
    for (const auto began = Clock::now();;) {
      const auto start = Clock::now();
      launch();
      samples.cpu.push_back(seconds_since(start));
      if (stopper.add(samples.cpu.back()) || seconds_since(began) > seconds) break;
    }
    const auto calls = static_cast<int>(std::clamp(seconds / 10 / (samples.cpu.back() + 1e-9), 1.0,
                                                   static_cast<double>(samples.cpu.size())));
    const auto start = Clock::now();
    for (int i = 0; i < calls; ++i) launch();
    samples.batch = seconds_since(start) / calls;
    return samples;
  }

  void fill(const Tensor& tensor, Bytes bytes) override {
    for (std::size_t at = 0; at < tensor.bytes(); at += bytes.size()) {
      std::memcpy(tensor.data() + at, bytes.data(), std::min(bytes.size(), tensor.bytes() - at));
    }
  }

  void copy(const Tensor& from, const Tensor& to) override {
    std::memcpy(to.data(), from.data(), to.bytes());
  }

  void spin(double seconds) override {
    for (const auto start = Clock::now(); seconds_since(start) < seconds;) {
    }
  }

  void halve_rgba(const Tensor& in, const Tensor& out, Size /*block*/) override {
    halve_rgba_rows(in.data(), out.data(), in.shape[1], in.shape[0]);
  }

  void transform(const Frame& in, const Recipe& recipe, const Planes& out,
                 const Launch& launch) override {
    Frame from = in;
    Planes to = out;
    for (int frame = 0; frame < launch.frames; ++frame) {
      transform_.apply(from, recipe, &to);
      for (Plane& plane : from.planes) plane.data += launch.in_stride;
      for (Plane& plane : to) plane.data += launch.out_stride;
    }
  }

 private:
  CpuTransform transform_;
};

}  // namespace

std::unique_ptr<KernelDevice> open_cpu_kernels() { return std::make_unique<CpuKernels>(); }

void halve_rgba_rows(const std::uint8_t* in, std::uint8_t* out, std::int64_t width,
                     std::int64_t rows) {
  for (std::int64_t y = 0; y < rows; y += 2, in += 8 * width) {
    const std::uint8_t* lower = in + 4 * width;
    for (std::int64_t x = 0; x < 4 * width; x += 8) {
      for (std::int64_t i = x; i < x + 4; ++i)
        *out++ = (in[i] + in[i + 4] + lower[i] + lower[i + 4] + 2) >> 2;
    }
  }
}

}  // namespace reelfeed::bench
