#include "media/edit_cuts.hpp"

#include <utility>

namespace reelfeed {

EditCuts::EditCuts(Demuxer& demuxer, const AVStream& video) {
  if (demuxer.mp4_header().edits(video.id).size() < 2) return;
  const Demuxer unedited(demuxer.file().path(), Demuxer::Probe::never, demuxer.file().extent(),
                         Demuxer::Edits::ignored);
  if (std::cmp_greater_equal(video.index, unedited.context().nb_streams)) return;
  AVStream* track = unedited.context().streams[video.index];
  const int count = avformat_index_get_entries_count(track);
  for (int i = 0; i < count; ++i) {
    const std::int64_t position = avformat_index_get_entry(track, i)->pos;
    successors_[position] = i + 1 < count ? avformat_index_get_entry(track, i + 1)->pos : -1;
  }
}

bool EditCuts::separates(std::int64_t first, std::int64_t second) const {
  const auto found = successors_.find(first);
  return found != successors_.end() && found->second != second;
}

}  // namespace reelfeed
