#pragma once
#include <span>

#include "reelfeed/loader_options.hpp"

namespace reelfeed {

/// The index of the bucket for a picture that is shown at this size: the one of the nearest aspect
/// ratio and, among several of that ratio, of the nearest area. Both are compared as quotients, so
/// portrait and landscape are treated alike.
int nearest_bucket(std::span<const Bucket> buckets, double width, double height);

}  // namespace reelfeed
