// A run that cuts its inputs into clips, scores and filters those, and writes shards or a manifest.
#pragma once
#include <cstddef>
#include <string>

#include "reelfeed/process.hpp"
#include "reelfeed/run.hpp"
#include "reelfeed/scenes.hpp"

namespace reelfeed {

/// More flags of `reelfeed run`; docs/curating.md has their full meaning.
struct CurateOptions {
  /// A table with a path, a start and an end for each clip. The run's inputs are then empty, or the
  /// one folder that its paths are relative to.
  std::string clips{};
  std::string split{};  ///< "scenes", or empty.
  SceneOptions lengths{};
  std::string drop{};  ///< As in "black,static=0.8,blurry".
  bool copy = false;   ///< Cuts at key frames, and does not encode.

  /// A .jsonl file that lists the clips. With this or the next, the run's output may be empty.
  std::string manifest{};
  std::string contact_sheet{};  ///< An .html file with thumbnails of each clip.

  /// These two are for an output such as `shards/%05d.tar`. 0 is 1 GiB.
  std::size_t shard_bytes = 0;
  std::string shard_format{};  ///< Of the samples: "mp4" by default, or as another output ends.
};

/// Whether curate() would do anything that run() and process() do not.
bool needs_curation(const RunOptions& run, const CurateOptions& options);

/// Like run(), and with the same promises.
RunReport curate(const RunOptions& run, const CurateOptions& options,
                 const RunObserver& observer = {});

/// Like process(). For an output that ends in `.npy`, the function returns a dense tensor of any
/// shape whose first axis counts the frames, with no strides.
RunReport curate(const ProcessOptions& process, const CurateOptions& options,
                 const RunObserver& observer = {});

}  // namespace reelfeed
