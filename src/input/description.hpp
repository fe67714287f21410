#pragma once
#include "core/span.hpp"
#include "reelfeed/probe.hpp"

namespace reelfeed {

VideoInfo describe(const Index& index);

}  // namespace reelfeed
