#include "bench/kernels/axes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "bench/kernels/suite.hpp"
#include "core/choice.hpp"
#include "core/text.hpp"

namespace reelfeed::bench {
namespace {

struct OpEntry {
  std::string_view name;
  KernelOp op;
  const char* what;
};

constexpr std::array<OpEntry, 6> kOps{{
    {"invert", KernelOp::invert, "4:2:0 to inverted 4:2:0, as for a video encoder"},
    {"invert-jpeg", KernelOp::invert_jpeg, "the same into JPEG's matrix, range and chroma siting"},
    {"to-rgb", KernelOp::to_rgb, "4:2:0 to interleaved RGB, with bilinear chroma"},
    {"resize", KernelOp::resize,
     "4:2:0 to antialiased 224x224 RGB; floats are normalised and planar"},
    {"halve-rgba", KernelOp::halve_rgba,
     "a plain 2x reduction of RGBA, which only this benchmark has"},
    {"spin", KernelOp::spin, "waits for 1000 microseconds, to check the harness"},
}};

std::optional<Size> parse_size(std::string_view text) {
  const auto parts = split(text, 'x');
  const Size size{parse_number<int>(parts.front()).value_or(0),
                  parse_number<int>(parts.back()).value_or(0)};
  return parts.size() == 2 && std::min(size.width, size.height) > 0 ? std::optional(size)
                                                                    : std::nullopt;
}

void require_value(bool holds, std::string_view axis, std::string_view value,
                   std::string_view expected) {
  if (!holds) throw UsageError(fmt::format("--axis {}={}: expected {}", axis, value, expected));
}

void set_axis(KernelCase& point, std::string_view axis, std::string_view value, bool on_gpu) {
  if (axis == "op") {
    const auto* entry = std::ranges::find(kOps, value, &OpEntry::name);
    std::vector<std::string_view> names(kOps.size());
    std::ranges::transform(kOps, names.begin(), &OpEntry::name);
    require_value(entry != kOps.end(), axis, value,
                  fmt::format("one of {}", fmt::join(names, ", ")));
    point.op = entry->op;
    point.op_name = value;
  } else if (axis == "size") {
    point.size = parse_size(value).value_or(Size{1, 1});
    require_value(point.size.width % 8 == 0 && point.size.height % 2 == 0 &&
                      std::max(point.size.width, point.size.height) <= 16384,
                  axis, value, "WxH up to 16384, with W a multiple of 8 and H even");
  } else if (axis == "type") {
    if (value == "auto") value = point.op == KernelOp::resize ? "f16" : "u8";
    point.type = choose<DType>("--axis type:", value,
                               {{"u8", DType::uint8},
                                {"f16", DType::float16},
                                {"bf16", DType::bfloat16},
                                {"f32", DType::float32}});
    point.type_name = value;
    if (point.op != KernelOp::to_rgb && point.op != KernelOp::resize)
      std::tie(point.type, point.type_name) = std::pair(DType::uint8, "u8");
  } else if (axis == "batch") {
    point.batch = parse_number<int>(value).value_or(0);
    require_value(point.batch >= 1 && point.batch <= 4096, axis, value, "1 to 4096 frames");
  } else {
    point.general = value == "general";
    point.block = parse_size(value).value_or(Size{});
    point.block_name = value;
    const bool shaped = point.block.area() > 0 && point.block.area() <= 1024;
    require_value(value == "auto" || (on_gpu && (point.general || shaped)), axis, value,
                  on_gpu ? "auto, general, or WxH of at most 1024" : "auto, on the CPU");
  }
}

}  // namespace

std::vector<KernelCase> kernel_cases(std::span<const std::string> choices, bool on_gpu) {
  using Values = std::vector<std::string_view>;
  std::vector<std::pair<std::string_view, Values>> axes{
      {"op", {}},
      {"size", {"1920x1080"}},
      {"type", {"auto"}},
      {"batch", on_gpu ? Values{"1", "128"} : Values{"1"}},
      {"block", {"auto"}}};
  for (const OpEntry& entry : kOps) axes[0].second.push_back(entry.name);
  for (const std::string_view choice : choices) {
    const std::size_t equals = choice.find('=');
    const auto axis = std::ranges::find(axes, choice.substr(0, equals),
                                        [](const auto& each) { return each.first; });
    if (axis == axes.end() || equals == std::string_view::npos) {
      throw UsageError(fmt::format(
          "--axis {}: expected AXIS=VALUE,...; the axes are op, size, type, batch, block", choice));
    }
    axis->second = split(choice.substr(equals + 1), ',');
  }
  std::vector<KernelCase> points(1);
  for (const auto& [axis, values] : axes) {
    std::vector<KernelCase> longer;
    for (const KernelCase& shorter : points) {
      for (const std::string_view value : values) {
        KernelCase point = shorter;
        set_axis(point, axis, value, on_gpu);
        if (point.op == KernelOp::spin) point = {KernelOp::spin, point.op_name};
        if (std::ranges::find(longer, point) == longer.end()) longer.push_back(point);
      }
    }
    points = std::move(longer);
  }
  return points;
}

std::string describe_axes() {
  std::string text = "op     all of these\n";
  for (const OpEntry& entry : kOps)
    text += fmt::format("         {:<13}{}\n", entry.name, entry.what);
  return text +
         "size   WxH of the input (1920x1080), which is NV12 on a GPU and planar on the CPU\n"
         "type   u8, f16, bf16 or f32, for to-rgb and resize (auto: f16 for resize, else u8)\n"
         "batch  frames in one launch (1, as the product has it; and on a GPU 128, to leave its "
         "cache)\n"
         "block  auto; WxH threads, or for resize pixels; or general, the kernel that takes any "
         "pass\n";
}

}  // namespace reelfeed::bench
