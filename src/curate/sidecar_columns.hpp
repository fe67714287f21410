#pragma once
#include <optional>
#include <string>

#include "curate/clip.hpp"
#include "input/tar_videos.hpp"

namespace reelfeed {

/// Gives the row of a video in a tar file what its `.json`, `.txt` and `.cls` files say, so that
/// new shards keep it. The columns of a list come first.
class SidecarColumns {
 public:
  /// Throws InputError.
  void add_to(InputRow& row);

 private:
  std::string file_;
  std::optional<TarVideos> tar_;  ///< Of that file, which the next row is likely to be in too.
};

}  // namespace reelfeed
