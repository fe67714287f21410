#pragma once
#include "media/header_tree.hpp"

namespace reelfeed {

/// What an MP4 says of its video tracks. Any other file has none. The file must outlive it.
class Mp4Header {
 public:
  explicit Mp4Header(const ByteSource& file);

  /// The most samples that a track claims, or 0. libavformat would take memory for each of them as
  /// it opens the file.
  std::int64_t most_frames();

  /// What the clean aperture of the track with this id leaves out of a picture of `size`.
  Margins crop(int track_id, Size size);

 private:
  /// Empty if there is none.
  HeaderTree::Part track_with(int id);

  HeaderTree tree_;
  std::vector<HeaderTree::Part> tracks_;
};

}  // namespace reelfeed
