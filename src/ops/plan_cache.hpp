#pragma once
#include <list>
#include <utility>

#include "ops/pass.hpp"

namespace reelfeed {

/// What was planned for the latest recipes. The views of a sample, and clips that overlap, take
/// turns on each decoded frame, and would otherwise be planned again for every frame.
template <typename Plan>
class PlanCache {
 public:
  static constexpr std::size_t kMostPlans = 32;

  /// Calls `make()` if there is no plan for such a frame and recipe. That may call clear(). The
  /// result is valid until the next call.
  template <typename Make>
  Plan& get(const Frame& in, const Recipe& recipe, Make make) {
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.recipe.seed == recipe.seed && entry.format == in.format &&
             entry.pixel_aspect == in.pixel_aspect && entry.recipe == recipe;
    });
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      Plan plan = make();
      entries_.push_front({in.format, in.pixel_aspect, recipe, std::move(plan)});
      if (entries_.size() > kMostPlans) entries_.pop_back();
    }
    return entries_.front().plan;
  }

  void clear() { entries_.clear(); }

 private:
  struct Entry {
    FrameFormat format;
    Ratio pixel_aspect;
    Recipe recipe;
    Plan plan;
  };

  std::list<Entry> entries_;  ///< The one that was used last comes first.
};

}  // namespace reelfeed
