#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "media/header_tree.hpp"
#include "media/writer_tag.hpp"

namespace reelfeed {

constexpr std::uint32_t box_type(std::string_view name) {
  return name[0] << 24 | name[1] << 16 | name[2] << 8 | name[3];
}

/// Times and durations have twice the bytes in version 1 of a box.
std::int64_t time_bytes(HeaderTree& tree, HeaderTree::Part box);
/// These two give the ticks in a second, or 0 if the header is missing.
std::int64_t movie_time_scale(HeaderTree& tree);
std::int64_t track_time_scale(HeaderTree& tree, HeaderTree::Part track);
std::vector<HeaderTree::Part> video_tracks(HeaderTree& tree);
/// Empty if the track has none of that name.
HeaderTree::Part sample_table(HeaderTree& tree, HeaderTree::Part track, std::string_view name);

/// A row of an edit list, in the ticks of its track. ISO/IEC 14496-12, 8.6.6.
struct Mp4Edit {
  /// No number here is greater, so that sums do not overflow.
  static constexpr std::int64_t kLongest = std::int64_t{1} << 56;

  std::int64_t start = 0;
  std::int64_t duration = 0;
  std::int64_t media = 0;  ///< The time in the track that is shown at `start`.

  bool is_pause() const { return media < 0; }
  /// Those of a track's ascending `times` that lie in its stretch, which for a pause begins at -1.
  std::span<const std::int64_t> samples_of(std::span<const std::int64_t> times) const;
};

/// What an MP4 says of its tracks. Any other file has none. The file must outlive it.
class Mp4Header {
 public:
  explicit Mp4Header(const ByteSource& file);

  /// The most samples that a video track claims, or 0. libavformat would take memory for each of
  /// them as it opens the file.
  std::int64_t most_frames();

  /// What the clean aperture of the track with this id leaves out of a picture of `size`.
  Margins crop(int track_id, Size size);

  /// The edits of the track with this id, from the first that is no pause on. A track whose samples
  /// are all in fragments has none.
  std::vector<Mp4Edit> edits(int track_id);
  /// The times of the samples of the video track with this id, before any edit, in ascending order.
  std::vector<std::int64_t> sample_times(int track_id);

  /// If the first edit of the track with this id starts between two frames, the ticks from there to
  /// the later one, and else 0. libavformat moves the track to the edit's start by as much.
  std::int64_t first_frame_delay(int track_id);

  std::optional<WrittenTimes> written_times(int track_id) {
    return read_written_times(tree_, track_with(track_id));
  }

 private:
  /// Empty if there is none.
  HeaderTree::Part track_with(int id);

  HeaderTree tree_;
  std::vector<HeaderTree::Part> tracks_;
};

}  // namespace reelfeed
