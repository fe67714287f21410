#include "sink/edited_sound.hpp"

#include <algorithm>
#include <cmath>

#include "audio/audio_reader.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

EditedSound::EditedSound(const Index& video, int number, CancelToken& cancel)
    : stream_(video.stream),
      index_(index_audio(video, number, cancel)),
      cancel_(cancel),
      origin_(static_cast<double>(video.times[0]) * stream_->time_base.value()),
      start_(INFINITY),
      end_(-INFINITY) {
  for (const AudioSection& section : index_.sections) {
    const auto heard = std::ranges::find_if(section.packets, &AudioPacket::length);
    if (heard == section.packets.end()) continue;
    start_ = std::min(start_, origin_ + static_cast<double>(heard->start) / section.rate);
    end_ = origin_ + static_cast<double>(section.packets.back().end()) / section.rate;
  }
  // An edit that starts between two frames is no reason to delay the first of them.
  if (start_ > origin_ - video.seconds(1)) start_ = std::max(start_, origin_);
  // A damaged list could ask for years of silence to be encoded.
  constexpr double kMostExtraSeconds = 24 * 3600;
  if (end_ - start_ > video.seconds(video.frames()) + kMostExtraSeconds)
    throw InputError(stream_->path,
                     "its edit list makes its sound over a day longer than its frames");
}

void EditedSound::recode(double from, double to, AudioRecoder& recoder,
                         const std::function<void(AVPacket&)>& on_packet) {
  from = std::max(from, start_);
  const double end = std::min(to, end_);
  if (from >= end) return;
  const int rate = recoder.time_base().den;
  const std::int64_t origin = std::llround(origin_ * rate);
  next_sample_ = std::max(next_sample_, samples_in(from - origin_, rate));
  while (next_sample_ < samples_in(end - origin_, rate)) {
    cancel_.heartbeat();
    const auto count = static_cast<int>(
        std::min<std::int64_t>(samples_in(end - origin_, rate) - next_sample_, rate));
    const auto fill = [&](AudioPlanes out) {
      read_audio(*stream_, index_, rate, next_sample_, out, cancel_, MixGains::ffmpeg);
    };
    recoder.recode(origin + next_sample_, count, fill, on_packet);
    next_sample_ += count;
  }
}

}  // namespace reelfeed
