#pragma once
#include <array>
#include <vector>

#include "ops/pass.hpp"
#include "ops/plan_cache.hpp"

namespace reelfeed {

class CpuPass;

/// Applies recipes on one core, a row at a time so that the work stays in its cache.
/// It allocates and plans only for a format or recipe that it has not met lately.
class CpuTransform {
 public:
  CpuTransform();
  ~CpuTransform();

  /// Takes a planar host frame. The result is valid until the next call or may be
  /// written `into` planes of the caller's.
  Frame apply(const Frame& in, const Recipe& recipe, const Planes* into = nullptr);

 private:
  PlanCache<std::vector<CpuPass>> plans_;
  std::vector<std::uint8_t> transposed_;
  std::array<std::vector<std::uint8_t>, 2> results_;
};

}  // namespace reelfeed
