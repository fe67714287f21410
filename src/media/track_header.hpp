// Fields of MP4 and Matroska headers that libavformat acts on too late, or not in every version.
// Any file is safe to pass.
#pragma once
#include "io/input_file.hpp"

namespace reelfeed {

/// The most samples that a video track of an MP4 claims, or 0. libavformat would take memory for
/// each of them as it opens the file.
std::int64_t mp4_most_frames(const InputFile& file);

/// How much later each of a track's samples is shown than decoded, but for a constant. Empty unless
/// it has that many, in one piece: no fragments, no second edit and no second set of headers.
std::vector<std::int32_t> mp4_display_offsets(const InputFile& file, int track_id, int samples);

/// Whether an MP4 has one video track, whose edit list starts with its first sample and cuts
/// nothing. Such a list only shifts the times.
bool mp4_shows_every_sample(const InputFile& file);

/// What the clean aperture of the track with this id leaves out of a picture of `size`.
Margins mp4_crop(const InputFile& file, int track_id, Size size);

/// The PixelCrop elements of the video track with this number among the video tracks.
Margins matroska_crop(const InputFile& file, int number, Size size);

}  // namespace reelfeed
