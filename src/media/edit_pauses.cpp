#include "media/edit_pauses.hpp"

#include <algorithm>
#include <vector>

#include "reelfeed/error.hpp"

namespace reelfeed {

void hide_pauses(Demuxer& demuxer, AVStream& video) {
  const std::vector<Mp4Edit> edits = demuxer.mp4_header().edits(video.id);
  if (std::ranges::none_of(edits, &Mp4Edit::is_pause)) return;
  const std::vector<std::int64_t> times = demuxer.mp4_header().sample_times(video.id);

  // The index has the samples of each edit in turn, and gives each packet its flags as it is read.
  std::vector<int> shown;
  for (int i = 0; i < avformat_index_get_entries_count(&video); ++i) {
    if (!(avformat_index_get_entry(&video, i)->flags & AVINDEX_DISCARD_FRAME)) shown.push_back(i);
  }
  std::int64_t in_pauses = 0;
  std::int64_t in_others = 0;
  for (const Mp4Edit& edit : edits)
    (edit.is_pause() ? in_pauses : in_others) += std::ssize(edit.samples_of(times));
  if (std::ssize(shown) == in_others) return;
  if (std::ssize(shown) != in_others + in_pauses) {
    throw InputError(demuxer.file().path(),
                     "its edit list has a pause, and does not agree with its sample tables");
  }
  std::span<const int> rest = shown;
  for (const Mp4Edit& edit : edits) {
    const std::size_t count = edit.samples_of(times).size();
    for (const int i : rest.first(edit.is_pause() ? count : 0))
      const_cast<AVIndexEntry*>(avformat_index_get_entry(&video, i))->flags |=
          AVINDEX_DISCARD_FRAME;
    rest = rest.subspan(count);
  }
}

}  // namespace reelfeed
