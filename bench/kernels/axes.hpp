// What `bench kernels` can sweep over.
#pragma once
#include <span>
#include <string>
#include <vector>

#include "core/frame.hpp"
#include "reelfeed/tensor.hpp"

namespace reelfeed::bench {

enum class KernelOp { invert, invert_jpeg, to_rgb, resize, halve_rgba, spin };

/// One point of a sweep.
struct KernelCase {
  KernelOp op = KernelOp::spin;
  std::string op_name{};
  Size size{};
  DType type = DType::uint8;
  std::string type_name{};
  int batch = 1;
  Size block{};
  bool general = false;
  std::string block_name{};

  bool operator==(const KernelCase&) const = default;
};

/// All combinations of "AXIS=VALUE,VALUE" choices and of the other axes' defaults. An operation
/// is taken once for an axis that it does not have. Throws a UsageError that lists what is valid.
std::vector<KernelCase> kernel_cases(std::span<const std::string> choices, bool on_gpu);

}  // namespace reelfeed::bench
