#pragma once
#include "core/frame.hpp"

namespace reelfeed {

/// The frames that share a launch. Only benchmarks choose the block or the kernel.
struct Launch {
  int frames = 1;
  std::ptrdiff_t in_stride = 0;  ///< From one frame to the next, in bytes.
  std::ptrdiff_t out_stride = 0;
  Size block{};
  bool general = false;  ///< Use the kernel that takes any pass, even where a quicker one would.
};

}  // namespace reelfeed
