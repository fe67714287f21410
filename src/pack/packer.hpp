#pragma once
#include <optional>
#include <vector>

#include "curate/curation.hpp"
#include "pack/derived_files.hpp"
#include "pack/earlier_set.hpp"
#include "pack/moved_videos.hpp"
#include "pack/packed_tar.hpp"
#include "pack/set_layout.hpp"
#include "reelfeed/pack.hpp"

namespace reelfeed {

/// What `pack` does before and after its run, in one process or on a cluster.
class Packer {
 public:
  /// The options must outlive it.
  explicit Packer(const PackOptions& options) : options_(options) {}
  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;

  /// For the run, which the packer must outlive. Throws UsageError.
  Settings settings();
  /// Call when the run has succeeded. Gathers the tar files, copies the other files, writes the
  /// index and compares a sample.
  PackReport conclude(RunReport run, const RunObserver& observer);

 private:
  std::vector<Source> find_sources(Statistics& statistics);
  void complete(PackReport& report, CancelToken& cancel);

  const PackOptions& options_;
  std::optional<Settings> settings_;
  std::optional<EarlierSet> earlier_;
  std::optional<SetLayout> layout_;
  std::optional<DerivedFiles> derived_;
  std::optional<MovedVideos> moved_;
  std::vector<PackedTar> unfinished_tars_;
};

/// The job for an output of shards. Throws UsageError.
Curation packed_shards(const PackOptions& options);
PackReport report_of_shards(RunReport run);

}  // namespace reelfeed
