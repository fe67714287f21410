#include "sink/sound.hpp"

#include <algorithm>
#include <utility>

#include "audio/edit_list.hpp"
#include "media/codec_delay.hpp"
#include "sink/metadata.hpp"

namespace reelfeed {
namespace {

// Of the audio that an edit list hides, only the decoder's pre-roll is kept, as not every container
// can hide it.
constexpr double kPreRollSeconds = 0.04;

}  // namespace

Sound::Sound(Demuxer& demuxer, const Index* video, Muxer& muxer, double from, double to,
             bool wanted, bool recodes, CancelToken& cancel)
    : demuxer_(demuxer), muxer_(muxer), from_(from), to_(to) {
  const AVFormatContext& source = demuxer_.context();
  int number = -1;
  for (AVStream* in : std::span(source.streams, source.nb_streams)) {
    const AVCodecParameters& codec = *in->codecpar;
    if (codec.codec_type == AVMEDIA_TYPE_AUDIO) ++number;
    // Broadcasts announce streams that carry nothing.
    if (!wanted || codec.codec_type != AVMEDIA_TYPE_AUDIO || codec.sample_rate <= 0) {
      in->discard = AVDISCARD_ALL;
      continue;
    }
    Track track{in, &muxer.add_stream()};
    if (video && has_several_edits(demuxer, *in, *video)) {
      track.edited = std::make_unique<EditedSound>(*video, number, cancel);
      in->discard = AVDISCARD_ALL;
    } else {
      ended_ = false;
    }
    if (!recodes && !track.edited && muxer.holds(codec)) {
      if (avcodec_parameters_copy(track.out->codecpar, &codec) < 0) throw std::bad_alloc();
      track.out->codecpar->codec_tag = 0;
      // Recent FFmpeg counts all hidden audio as initial padding, so a player would skip as much of
      // what is kept. Opus has its own pre-skip in its header.
      if (codec.codec_id != AV_CODEC_ID_OPUS &&
          codec.initial_padding > kPreRollSeconds * codec.sample_rate) {
        track.out->codecpar->initial_padding = 0;
      }
      track.out->time_base = {1, codec.sample_rate};
    } else {
      track.recoder = std::make_unique<AudioRecoder>(demuxer.file().path(), *in, muxer, *track.out);
    }
    if (video && !track.edited) track.delay = sound_shift(demuxer, *in, *video);
    copy_stream_tags(*in, *track.out, muxer);
    track.out->disposition = in->disposition;
    if (track.edited) {
      start_ = std::min(start_, track.edited->start());
    } else if (in->start_time != AV_NOPTS_VALUE) {
      // A negative delay moves only what the encoder has put before the sound to an earlier time.
      start_ = std::min(start_, static_cast<double>(in->start_time) * av_q2d(in->time_base) +
                                    std::max(track.delay, 0.0));
    }
    tracks_.emplace(in->index, std::move(track));
  }
}

void Sound::advance(double until) {
  for (auto& entry : tracks_) {
    Track& track = entry.second;
    if (!track.edited) continue;
    const auto on_packet = [&](AVPacket& out) { write(track, out); };
    // Whole seconds, as each read starts a decoder.
    track.edited->recode(from_, std::min(std::ceil(until), to_), *track.recoder, on_packet);
    if (std::isinf(until)) track.recoder->recode(nullptr, on_packet);
  }
  const auto packet = av::own(av_packet_alloc());
  while (!ended_ && reached_ < until) {
    // Streams are interleaved within seconds of each other.
    ended_ = reached_ > to_ + 10 || !demuxer_.read(*packet);
    if (ended_) {
      for (auto& entry : tracks_) {
        Track& track = entry.second;
        if (track.recoder && !track.edited)
          track.recoder->recode(nullptr, [&](AVPacket& out) { write(track, out); });
      }
    } else if (const auto found = tracks_.find(packet->stream_index); found != tracks_.end()) {
      take(found->second, *packet);
    }
  }
}

void Sound::set_origin(double seconds) {
  origin_ = seconds;
  from_ = std::max(from_, seconds - kPreRollSeconds);
}

std::int64_t Sound::time_of(Track& track, const AVPacket& packet) const {
  if (packet.pts == AV_NOPTS_VALUE) return track.expected;
  if (track.last == AV_NOPTS_VALUE) return packet.pts;
  const double tick = av_q2d(track.in->time_base);
  const double step = static_cast<double>(packet.pts + track.shift - track.last) * tick;
  const bool resets = demuxer_.context().iformat->flags & AVFMT_TS_DISCONT;
  if (step < -0.1 || (resets && step > av::kLongestPauseSeconds)) {
    // Use the video's next discontinuity that restarts at about the same timestamp.
    const auto jump = std::find_if(
        jumps_.begin() + static_cast<std::ptrdiff_t>(track.jumps_passed), jumps_.end(),
        [&](auto& j) { return std::abs(j.first - static_cast<double>(packet.pts) * tick) < 3; });
    if (jump != jumps_.end()) {
      track.shift = std::llround(jump->second / tick);
      track.jumps_passed = jump - jumps_.begin() + 1;
    } else if (step < 0) {
      track.shift = track.expected - packet.pts;
    }
  }
  return packet.pts + track.shift;
}

void Sound::take(Track& track, AVPacket& packet) {
  const double tick = av_q2d(track.in->time_base);
  const std::int64_t time = time_of(track, packet);
  // Where the audio before a discontinuity outlasted its video, the overlap is dropped.
  if (track.jumps_passed > 0 && time + packet.duration / 2 < track.expected) {
    track.last = time;
    return;
  }
  packet.pts = packet.dts = track.last = time;
  track.expected = time + packet.duration;
  reached_ = static_cast<double>(time) * tick + track.delay;
  const auto before = std::exchange(track.undecided, nullptr);
  if (static_cast<double>(track.expected) * tick + track.delay <= from_) {
    if (packet.duration == 0) track.undecided = av::own(av_packet_clone(&packet));
    return;
  }
  if (before && reached_ > from_) copy_or_recode(track, *before);
  if (reached_ < to_) copy_or_recode(track, packet);
}

void Sound::copy_or_recode(Track& track, AVPacket& packet) {
  if (!track.recoder) return write(track, packet);
  track.recoder->recode(&packet, [&](AVPacket& out) { write(track, out); });
}

void Sound::write(Track& track, AVPacket& packet) {
  const AVRational time_base = track.recoder ? track.recoder->time_base() : track.in->time_base;
  av_packet_rescale_ts(&packet, time_base, track.out->time_base);
  packet.pts -= std::llround((origin_ - track.delay) / av_q2d(track.out->time_base));
  if (track.last_written != AV_NOPTS_VALUE)
    packet.pts = std::max(packet.pts, track.last_written + 1);
  packet.dts = track.last_written = packet.pts;
  muxer_.write(*track.out, packet);
}

}  // namespace reelfeed
