#include "bench/kernels/suite.hpp"

#include <fmt/core.h>

#include "batch/tensor_format.hpp"
#include "bench/kernels/axes.hpp"
#include "bench/kernels/harness.hpp"
#include "core/arithmetic.hpp"
#include "core/random.hpp"
#include "ops/cpu_transform.hpp"

namespace reelfeed::bench {
namespace {

std::vector<std::uint8_t> noise_of(std::size_t bytes) {
  Random random{bytes};
  std::vector<std::uint8_t> noise(bytes);
  for (std::uint8_t& byte : noise) byte = random.bits();
  return noise;
}

Work work_of(const KernelCase& point, std::size_t bytes_per_frame) {
  return {point.op_name,
          fmt::format("{}x{}", point.size.width, point.size.height),
          point.type_name,
          point.batch,
          point.block_name,
          1.0 * point.batch * static_cast<double>(point.size.area()),
          1.0 * point.batch * static_cast<double>(bytes_per_frame)};
}

/// The last `bytes` of a tensor, on the host.
Tensor tail_of(const Tensor& tensor, std::size_t bytes) {
  return Tensor{{tensor.memory, tensor.data() + tensor.bytes() - bytes},
                {static_cast<std::int64_t>(bytes)},
                DType::uint8,
                tensor.device}
      .to_host();
}

[[noreturn]] void fail_check(const KernelCase& point) {
  throw Error(fmt::format("the kernel for {} gives wrong pixels, so its speed does not count",
                          point.op_name));
}

void measure_halving(KernelHarness& harness, const KernelCase& point) {
  KernelDevice& device = harness.device();
  const auto [width, height] = point.size;
  const auto rows = std::int64_t{point.batch} * height;
  const Tensor in = Tensor::empty({rows, width, 4}, DType::uint8, device.ordinal());
  const Tensor out = Tensor::empty({rows / 2, width / 2, 4}, DType::uint8, device.ordinal());
  const auto noise = noise_of(4 * point.size.area());
  std::vector<std::uint8_t> want(point.size.area());
  device.fill(in, noise);
  device.fill(out, noise);
  harness.measure(work_of(point, noise.size() + want.size()),
                  [&] { device.halve_rgba(in, out, point.block); });
  halve_rgba_rows(noise.data(), want.data(), width, height);
  if (!std::equal(want.begin(), want.end(), tail_of(out, want.size()).data())) fail_check(point);
}

Recipe recipe_of(const KernelCase& point, const FrameFormat& source) {
  if (point.op == KernelOp::invert) return {parse_ops("invert"), yuv420(source.colour)};
  if (point.op == KernelOp::invert_jpeg) return {parse_ops("invert"), yuv420(kJfifColour)};
  Recipe recipe{.sample = sample_type(point.type)};
  if (point.op == KernelOp::resize) {
    recipe.ops = parse_ops("resize=224x224");
    recipe.mean = {0.485F, 0.456F, 0.406F};
    recipe.deviation = {0.229F, 0.224F, 0.225F};
  }
  return recipe;
}

/// As NVDEC lays it out.
std::vector<std::uint8_t> as_nv12(const Frame& planar, Layout& layout) {
  const auto [width, height] = planar.format.size;
  const std::ptrdiff_t pitch = round_up(width, 256);
  const std::size_t luma = pitch * height;
  layout = {{0, luma, luma + 1}, {pitch, pitch, pitch}, 1, luma * 3 / 2};
  std::vector<std::uint8_t> bytes(layout.bytes);
  for (int i = 0; i < 3; ++i) {
    const Size size = planar.format.plane_size(i);
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        bytes[layout.offsets[i] + y * pitch + (i > 0 ? 2 * x : x)] =
            planar.planes[i].data[y * planar.planes[i].pitch_bytes + x];
      }
    }
  }
  return bytes;
}

bool agree(const Frame& a, const Frame& b, SampleType sample) {
  // One level, or for floats one rounding of bf16 at the largest normalised values.
  const float tolerance = is_float(sample) ? 0x1p-6F : 1;
  for (int i = 0; i < 3; ++i) {
    const Size size = a.format.plane_size(i);
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        const auto at = [&](const Plane& plane) {
          return load_sample(sample, plane.data + y * plane.pitch_bytes + x * plane.step_bytes);
        };
        if (!(std::abs(at(a.planes[i]) - at(b.planes[i])) <= tolerance)) return false;
      }
    }
  }
  return true;
}

void measure_pass(KernelHarness& harness, const KernelCase& point) {
  KernelDevice& device = harness.device();
  const bool on_gpu = device.ordinal() != Tensor::kHost;
  const FrameFormat format{
      .size = point.size, .chroma_shift_x = 1, .chroma_shift_y = 1, .colour = {Matrix::bt709}};
  const Recipe recipe = recipe_of(point, format);
  Layout from = Layout::planar(format);
  auto noise = noise_of(from.bytes);
  const Frame source = from.view(format, noise.data(), false);
  CpuTransform reference;
  const Frame want = reference.apply(source, recipe);
  const Size size = want.format.size;
  const int sample = bytes_of(recipe.sample);
  const bool planar = point.op == KernelOp::resize && is_float(recipe.sample);
  const Layout to = planar ? Layout::planar_rgb(size, sample, sample * size.area())
                           : plan_passes(format, recipe).back().layout;

  const std::vector<std::uint8_t> stored = on_gpu ? as_nv12(source, from) : noise;
  const Tensor in =
      Tensor::empty({point.batch, std::ssize(stored)}, DType::uint8, device.ordinal());
  const Tensor out = Tensor::empty({point.batch, static_cast<std::int64_t>(to.bytes)}, DType::uint8,
                                   device.ordinal());
  device.fill(in, stored);
  device.fill(out, noise);
  Frame first = from.view(format, in.data(), on_gpu);
  if (on_gpu) first.planes[1].step_bytes = first.planes[2].step_bytes = 2;
  const Planes planes = to.view(want.format, out.data(), on_gpu).planes;
  const Launch launch{point.batch, std::ssize(stored), static_cast<std::ptrdiff_t>(to.bytes),
                      point.block, point.general};
  const auto run = [&] { device.transform(first, recipe, planes, launch); };
  run();
  if (!agree(want, to.view(want.format, tail_of(out, to.bytes).data(), false), recipe.sample))
    fail_check(point);
  const std::size_t written =
      want.format.model == Model::rgb ? 3 * size.area() * sample : want.format.bytes();
  harness.measure(work_of(point, format.bytes() + written), run);
}

}  // namespace

Table measure_kernels(const std::string& device, const StoppingRule& rule,
                      std::span<const std::string> choices) {
  KernelHarness harness(device, rule);
  for (const KernelCase& point :
       kernel_cases(choices, harness.device().ordinal() != Tensor::kHost)) {
    if (point.op == KernelOp::spin) {
      harness.measure({point.op_name}, [&] { harness.device().spin(1e-3); });
    } else {
      point.op == KernelOp::halve_rgba ? measure_halving(harness, point)
                                       : measure_pass(harness, point);
    }
  }
  return harness.table();
}

}  // namespace reelfeed::bench
