#pragma once
#include <algorithm>
#include <span>
#include <vector>

#include "batch/pending_batch.hpp"

namespace reelfeed {

/// The clips of one item of a batch: all views of the first camera, then those of the next.
using Sample = std::vector<Clip>;

/// Whether each clip of one sample has the length and size of the other's.
inline bool same_shapes(std::span<const Clip> a, std::span<const Clip> b) {
  return std::ranges::equal(a, b, [](const Clip& x, const Clip& y) { return x.fits(y); });
}

/// How many clips each sample of a loader has.
struct SampleShape {
  std::size_t cameras = 1;
  std::size_t views = 1;
  bool has_view_axis = false;

  std::size_t clips() const { return cameras * views; }
  /// The place of a clip in a PendingBatch, which holds one sample after another.
  std::size_t slot(std::size_t sample, std::size_t camera = 0, std::size_t view = 0) const {
    return (sample * cameras + camera) * views + view;
  }
};

/// The choice of a sample for one place in a batch. `attempt` is above 0 for a replacement.
struct Pick {
  std::int64_t number = 0;  ///< The epoch's draw that was asked for.
  int attempt = 0;
  std::int64_t chosen = 0;  ///< The number of the clip that it, or its replacement, stands for.
  std::int64_t file = 0;    ///< That clip's row in the catalog.
};

}  // namespace reelfeed
