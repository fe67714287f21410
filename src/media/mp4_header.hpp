#pragma once
#include "media/header_tree.hpp"

namespace reelfeed {

/// What an MP4 says of its video tracks. Any other file has none. The file must outlive it.
class Mp4Header {
 public:
  explicit Mp4Header(const InputFile& file);

  /// The most samples that a track claims, or 0. libavformat would take memory for each of them as
  /// it opens the file.
  std::int64_t most_frames();

  /// How much later each of a track's samples is shown than decoded, but for a constant. Empty
  /// unless it has that many, in one piece: no fragments, no second edit and no second set of
  /// headers.
  std::vector<std::int32_t> display_offsets(int track_id, int samples);

  /// Whether there is one track, whose edit list starts with its first sample and cuts nothing.
  /// Such a list only shifts the times.
  bool shows_every_sample();

  /// What the clean aperture of the track with this id leaves out of a picture of `size`.
  Margins crop(int track_id, Size size);

 private:
  /// Empty if there is none.
  HeaderTree::Part track_with(int id);

  HeaderTree tree_;
  std::vector<HeaderTree::Part> tracks_;
  std::vector<std::int32_t> offsets_;  ///< Of the only track, if they have been read.
};

}  // namespace reelfeed
