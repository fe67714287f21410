#include "scenes/lengths.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/arithmetic.hpp"
#include "plan/selection.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

double seconds_of(const Index& index, Scene scene) {
  return index.seconds(scene.second) - index.seconds(scene.first);
}

/// Takes parts of at most `most` seconds off the scene. If `count` is above 1, they also have at
/// most an equal share of its frames.
std::vector<Scene> parts_of(const Index& index, Scene scene, double most, std::int64_t count) {
  std::vector<Scene> parts;
  for (std::int64_t first = scene.first; first < scene.second; first = parts.back().second) {
    const std::int64_t share = divide_up(scene.second - first, std::max<std::int64_t>(count--, 1));
    std::int64_t stop = first + 1;
    while (stop < first + share && seconds_of(index, {first, stop + 1}) <= most) ++stop;
    parts.emplace_back(first, stop);
  }
  return parts;
}

}  // namespace

void validate(const SceneOptions& options, bool as_flags) {
  const char* least = as_flags ? "--min-length" : "min_length";
  const char* most = as_flags ? "--max-length" : "max_length";
  if (!std::isfinite(options.min_length) || options.min_length < 0)
    throw UsageError(fmt::format("{} must be 0 seconds or more", least));
  const double longest = options.max_length.value_or(INFINITY);
  if (std::isnan(longest) || longest <= 0 || longest < options.min_length)
    throw UsageError(fmt::format("{} must be above 0, and no less than {}", most, least));
}

std::vector<Scene> divide(const Index& index, Scene whole, std::span<const std::int64_t> cuts,
                          const SceneOptions& options) {
  const double most = options.max_length.value_or(INFINITY) + time_tolerance(index);
  std::vector<Scene> parts;
  for (std::size_t i = 0; i <= cuts.size(); ++i) {
    const Scene scene(whole.first + (i > 0 ? cuts[i - 1] : 0),
                      i < cuts.size() ? whole.first + cuts[i] : whole.second);
    const std::vector<Scene> longest = parts_of(index, scene, most, 1);
    const std::vector<Scene> equal = parts_of(index, scene, most, std::ssize(longest));
    const auto& chosen = is_too_short(index, equal.back(), options) ? longest : equal;
    parts.insert(parts.end(), chosen.begin(), chosen.end());
  }
  return parts;
}

bool is_too_short(const Index& index, Scene scene, const SceneOptions& options) {
  return seconds_of(index, scene) < options.min_length - time_tolerance(index);
}

double rate_of(const Index& index, Scene scene) {
  return static_cast<double>(scene.second - scene.first) / seconds_of(index, scene);
}

}  // namespace reelfeed
