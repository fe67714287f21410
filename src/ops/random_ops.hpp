#pragma once
#include <cstdint>
#include <vector>

#include "core/random.hpp"
#include "ops/geometry.hpp"
#include "ops/op.hpp"

namespace reelfeed {

/// Draws the random operations of one clip, in the order of their list. The distributions are
/// torchvision's.
class OpDrawer {
 public:
  explicit OpDrawer(std::uint64_t seed) : geometric_{seed}, photometric_{seed, 1} {}

  /// The operations that take the place of a random one. Those from a group may be random too.
  std::vector<Op> draw(const Op& op, const Geometry& picture);

 private:
  /// Operations that move pixels have their own numbers, so that a list for masks gets the same
  /// crops when it leaves out the changes of colour.
  Random geometric_;
  Random photometric_;
};

}  // namespace reelfeed
