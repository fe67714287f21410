#include "sink/sound.hpp"

#include <algorithm>

namespace reelfeed {

Sound::Sound(const std::string& path, Muxer& muxer, double from, double to)
    : demuxer_(path, Demuxer::Probe::always), muxer_(muxer), from_(from), to_(to) {
  const AVFormatContext& source = demuxer_.context();
  for (AVStream* in : std::span(source.streams, source.nb_streams)) {
    const AVCodecParameters& codec = *in->codecpar;
    // Broadcasts announce streams that carry nothing.
    if (codec.codec_type != AVMEDIA_TYPE_AUDIO || codec.sample_rate <= 0) {
      in->discard = AVDISCARD_ALL;
      continue;
    }
    Track track{in, &muxer.add_stream()};
    if (muxer.holds(codec.codec_id)) {
      if (avcodec_parameters_copy(track.out->codecpar, &codec) < 0) throw std::bad_alloc();
      track.out->codecpar->codec_tag = 0;
      track.out->time_base = {1, codec.sample_rate};
    } else {
      track.recoder = std::make_unique<AudioRecoder>(path, *in, muxer, *track.out);
    }
    av_dict_copy(&track.out->metadata, in->metadata, 0);
    track.out->disposition = in->disposition;
    if (in->start_time != AV_NOPTS_VALUE) {
      start_ = std::min(start_, static_cast<double>(in->start_time) * av_q2d(in->time_base));
    }
    tracks_.emplace(in->index, std::move(track));
  }
  ended_ = tracks_.empty();
}

void Sound::advance(double until) {
  const auto packet = av::own(av_packet_alloc());
  while (!ended_ && reached_ < until) {
    // Streams are interleaved within seconds of each other.
    ended_ = reached_ > to_ + 10 || !demuxer_.read(*packet);
    if (ended_) {
      for (auto& entry : tracks_) {
        Track& track = entry.second;
        if (track.recoder)
          track.recoder->recode(nullptr, [&](AVPacket& out) { write(track, out); });
      }
    } else if (const auto found = tracks_.find(packet->stream_index); found != tracks_.end()) {
      take(found->second, *packet);
    }
  }
}

void Sound::take(Track& track, AVPacket& packet) {
  const double tick = av_q2d(track.in->time_base);
  std::int64_t time = packet.pts == AV_NOPTS_VALUE ? track.expected : packet.pts + track.shift;
  if (track.last != AV_NOPTS_VALUE && static_cast<double>(track.last - time) * tick > 0.1) {
    track.shift += track.expected - time;
    time = track.expected;
  }
  packet.pts = packet.dts = track.last = time;
  track.expected = time + packet.duration;
  reached_ = static_cast<double>(time) * tick;
  if (static_cast<double>(track.expected) * tick <= from_ || reached_ >= to_) return;
  if (!track.recoder) return write(track, packet);
  track.recoder->recode(&packet, [&](AVPacket& out) { write(track, out); });
}

void Sound::write(Track& track, AVPacket& packet) {
  av_packet_rescale_ts(&packet, track.in->time_base, track.out->time_base);
  packet.pts -= std::llround(origin_ / av_q2d(track.out->time_base));
  if (track.last_written != AV_NOPTS_VALUE)
    packet.pts = std::max(packet.pts, track.last_written + 1);
  packet.dts = track.last_written = packet.pts;
  muxer_.write(*track.out, packet);
}

}  // namespace reelfeed
