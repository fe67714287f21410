#pragma once
#include <cstdint>
#include <vector>

#include "audio/audio_index.hpp"
#include "audio/resampling.hpp"
#include "reelfeed/audio_options.hpp"

namespace reelfeed {

/// Throws UsageError.
void validate(const AudioOptions& options);

/// The number of the sample nearest to this time, or the number of samples in this many seconds.
/// Throws UsageError if that is not a time that a video can have.
std::int64_t samples_in(double seconds, int rate);

/// The shape of one range of sound: samples, or channels and samples.
std::vector<std::int64_t> audio_shape(const AudioOptions& options, std::int64_t samples);

/// Fills `out` with the sound of `video`'s file from sample `first` on, where sample 0 is at the
/// first frame. It reads and decodes only the packets of that range and their pre-roll. Where there
/// is no sound, it writes silence. Throws InputError if one of those packets is damaged.
void read_audio(const Stream& video, const AudioIndex& index, int rate, std::int64_t first,
                AudioPlanes out, CancelToken& cancel, MixGains gains = MixGains::bounded);

}  // namespace reelfeed
