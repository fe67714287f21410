#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reelfeed/run.hpp"

namespace reelfeed {

/// The flags of `reelfeed pack`; docs/packing.md has their full meaning.
struct PackOptions {
  /// Its `output` is a folder. Packing decides the operations, the codec, the depth and the frames,
  /// so setting any of those but `selection.fps` is a UsageError.
  RunOptions run{};
  int size = 256;               ///< The most that a video's shorter side has; 0 sets no limit.
  bool fast_decode = false;     ///< Gives larger files that are cheaper still to sample.
  std::size_t shard_bytes = 0;  ///< As in CurateOptions.

  /// Whether the output is WebDataset shards, as in `shards/%05d.tar`, and not a folder. The report
  /// then has only its `run`.
  bool writes_shards() const;
};

/// A few videos of the set, compared with their sources.
struct PackSample {
  int videos = 0;
  double psnr = 0;  ///< Of luma in dB, against the source's frames at the same size.
  /// The pictures that are decoded for a clip of 8 frames at stride 4, on average.
  double pictures_before = 0;
  double pictures_after = 0;
};

/// All but `run` and `copied_files` is of the whole set, whichever run packed each video.
struct PackReport {
  RunReport run;
  std::int64_t videos = 0;
  std::int64_t source_bytes = 0;
  std::int64_t packed_bytes = 0;
  std::int64_t copied_files = 0;  ///< Lists, labels and other files that are no videos.
  std::optional<PackSample> sample;
  std::vector<std::string> leftovers;  ///< Packed videos whose source is gone.

  /// The run's report, with the rest under the key "pack".
  std::string to_json() const;
};

/// Writes a copy of a data set that is cheap to sample, and one index for all of it. It throws and
/// resumes as run() does.
PackReport pack(const PackOptions& options, const RunObserver& observer = {});

}  // namespace reelfeed
