#pragma once
#include <cstdint>
#include <optional>
#include <utility>

namespace reelfeed {

/// The first frame of a scene, and the frame after its last.
using Scene = std::pair<std::int64_t, std::int64_t>;

/// Limits on the length of scenes, in seconds.
struct SceneOptions {
  double min_length = 0;  ///< A shorter scene is left out, as joining it would hide a cut.
  std::optional<double> max_length{};  ///< A longer scene is divided into equal parts.
};

}  // namespace reelfeed
