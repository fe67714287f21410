#pragma once
#include <cstdint>
#include <vector>

#include "core/random.hpp"
#include "ops/geometry.hpp"
#include "ops/op.hpp"
#include "ops/shared_windows.hpp"

namespace reelfeed {

/// Draws the random operations of one clip, in the order of their list. The distributions are
/// torchvision's.
class OpDrawer {
 public:
  /// `shared` is null, or must outlive it.
  OpDrawer(std::uint64_t seed, SharedWindows* shared)
      : geometric_{seed}, photometric_{seed, 1}, shared_(shared) {}

  /// The operations that take the place of a random one. Those from a group may be random too.
  std::vector<Op> draw(const Op& op, const Geometry& picture);

 private:
  Window window(const Op& op, const Geometry& picture, Random& random);
  std::vector<Op> crop(const Op& op, Geometry picture, Random& random);
  std::vector<Op> resized_crop(const Op& op, const Geometry& picture, Random& random);
  std::vector<Op> erase(const Op& op, const Geometry& picture, Random& random);

  /// Operations that move pixels have their own numbers, so that a list for masks gets the same
  /// crops when it leaves out the changes of colour.
  Random geometric_;
  Random photometric_;
  SharedWindows* shared_;
};

}  // namespace reelfeed
