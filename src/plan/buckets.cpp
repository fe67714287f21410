#include "plan/buckets.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace reelfeed {

int nearest_bucket(std::span<const Bucket> buckets, double width, double height) {
  const auto distance = [&](const Bucket& bucket) {
    const double shape = static_cast<double>(bucket.width) / bucket.height;
    const double area = static_cast<double>(bucket.width) * bucket.height;
    return std::pair(std::abs(std::log(shape / (width / height))),
                     std::abs(std::log(area / (width * height))));
  };
  return static_cast<int>(std::ranges::min_element(buckets, {}, distance) - buckets.begin());
}

}  // namespace reelfeed
