#pragma once
#include "io/temporary_folder.hpp"

namespace reelfeed::bench {

/// A 1080p H.264 video of a drifting texture, in a temporary folder that ends with the object.
class SyntheticVideo {
 public:
  SyntheticVideo();

  std::filesystem::path path() const { return folder_ / "synthetic.mp4"; }

 private:
  TemporaryFolder folder_;
};

}  // namespace reelfeed::bench
