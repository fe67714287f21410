// Sound in an MP4 or MOV file with several edits. libavformat rounds each later edit to whole
// packets, by another amount in each track, and plays the start of a track in place of a pause.
#pragma once
#include <span>
#include <string>
#include <vector>

#include "audio/audio_index.hpp"
#include "media/demuxer.hpp"

namespace reelfeed {

/// The sound of a track from `media` on is heard from `start` to `end`, which count from the
/// video's first frame. All are seconds.
struct SoundEdit {
  double start = 0;
  double end = 0;
  double media = 0;
};

/// Whether this audio stream or the video has more than one edit, apart from a pause at its start.
bool has_several_edits(Demuxer& demuxer, const AVStream& audio, const Index& video);

/// The edits of an audio stream, each moved as the frames beside it were. They are in order and do
/// not overlap.
std::vector<SoundEdit> sound_edits(Demuxer& demuxer, const AVStream& audio, const Index& video);

/// What these edits leave of the index of a whole track. Throws InputError, which names `path`, if
/// that has too many packets.
AudioIndex apply_edits(const AudioIndex& track, std::span<const SoundEdit> edits,
                       const std::string& path);

}  // namespace reelfeed
