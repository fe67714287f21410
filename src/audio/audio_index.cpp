#include "audio/audio_index.hpp"

extern "C" {
#include <libavutil/intreadwrite.h>
}
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "audio/audio_decoder.hpp"
#include "audio/edit_list.hpp"
#include "audio/packet_lengths.hpp"
#include "audio/transport_gap.hpp"
#include "core/trace.hpp"
#include "media/codec_delay.hpp"
#include "media/demuxer.hpp"

namespace reelfeed {
namespace {

AVStream& select_audio(Demuxer& demuxer, int number) {
  const AVFormatContext& file = demuxer.context();
  AVStream* audio = nullptr;
  int count = 0;
  for (AVStream* stream : std::span(file.streams, file.nb_streams)) {
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO && count++ == number) {
      audio = stream;
    } else {
      stream->discard = AVDISCARD_ALL;
    }
  }
  if (audio) return *audio;
  throw InputError(demuxer.file().path(),
                   fmt::format("has no audio stream {}; the last is stream {}", number, count - 1));
}

/// One pass over the packets of an audio stream.
class AudioScan {
 public:
  AudioScan(const Index& video, Demuxer& demuxer, AVStream& stream, CancelToken& cancel)
      : video_(video),
        cancel_(cancel),
        demuxer_(demuxer),
        stream_(stream),
        tick_(av_q2d(stream_.time_base)),
        tables_(demuxer_.container() == "mov"),
        matroska_(demuxer_.container() == "matroska"),
        transport_(demuxer_.container() == "mpegts"),
        // Two stamps in whole milliseconds can be wrong by one together.
        rules_{.origin = static_cast<double>(video.times[0]) * video.stream->time_base.value(),
               .tolerance = tick_ > 4e-4 ? 1.05e-3 : 5e-4} {
    const AVCodecParameters& codec = *stream_.codecpar;
    headers_.emplace_back(0, audio_codec_of(codec));
    delay_rate_ = codec.codec_id == AV_CODEC_ID_OPUS ? 48000 : std::max(codec.sample_rate, 1);
    if (matroska_) {
      // The demuxer subtracts CodecDelay from each stamp, but rounds it to ticks first.
      delay_ = codec.initial_padding;
      const double rounded = seconds(av_rescale_q(delay_, {1, delay_rate_}, stream_.time_base));
      correction_ = rounded - static_cast<double>(delay_) / delay_rate_;
    }
    if (video.frames() > 0) correction_ += sound_shift(demuxer_, stream_, video);
    if (tables_) {
      const double edit = seconds(stream_.start_time);
      if (!std::isnan(edit)) rules_.begin = edit + correction_;
      demuxer_.skip_content(stream_);
    }
  }

  AudioIndex run() && {
    const auto packet = av::own(av_packet_alloc());
    // The video's index has judged the container, and may be of what is left of a damaged file.
    if (!video_.stream->flaw.empty()) demuxer_.tolerate_losses();
    while (demuxer_.read(*packet)) {
      cancel_.heartbeat();
      if (packet->stream_index == stream_.index && packet->size > 0) add(*packet);
    }
    if (packets_.empty()) return {};  // Broadcasts announce streams that carry nothing.
    if (!tables_ && delay_ > 0) {
      const double begin = packets_[0].stamp + static_cast<double>(delay_) / delay_rate_;
      if (!std::isnan(begin)) rules_.begin = begin;
    }
    mark_flagged();
    measure();
    if (!video_.jumps.empty() || demuxer_.context().iformat->flags & AVFMT_TS_DISCONT) {
      follow_jumps(packets_, video_.jumps, video_.stream->time_base);
    }
    place_packets(packets_, rules_);
    make_sections();
    index_.bytes.pieces.shrink_to_fit();
    return std::move(index_);
  }

 private:
  /// NaN for no time, and for one that only damage can give.
  double seconds(std::int64_t ticks) const {
    const double time = static_cast<double>(ticks) * tick_;
    return ticks != AV_NOPTS_VALUE && std::abs(time) < 1e10 ? time : NAN;
  }

  /// Adds a damaged packet for those that a transport stream has lost before this one, if any.
  void note_loss(const AVPacket& packet) {
    const std::int64_t before = std::exchange(last_position_, packet.pos);
    if (packets_.empty() || !(last_duration_ > 0)) return;
    const double expected = packets_.back().stamp + last_duration_;
    const double gap = seconds(packet.pts) - expected;
    if (gap > last_duration_ / 2 && gap < av::kLongestPauseSeconds &&
        loses_transport_packets(demuxer_, stream_, before, packet.pos, cancel_)) {
      const auto piece = static_cast<std::uint32_t>(index_.bytes.pieces.size());
      packets_.push_back({.stamp = expected, .entry = {.first_piece = piece}});
    }
  }

  void add(const AVPacket& packet) {
    if (transport_ && packet.pos >= 0) note_loss(packet);
    std::vector<BytePiece>& pieces = index_.bytes.pieces;
    const std::size_t first = pieces.size();
    check_audio_packets(video_.stream->path, std::max(first, packets_.size()));
    if (tables_) {
      if (packet.pos >= 0 && packet.pos + packet.size <= demuxer_.file().size())
        pieces.push_back({packet.pos, packet.size});
    } else {
      if (packet.flags & AV_PKT_FLAG_CORRUPT) flagged_.push_back(packets_.size());
      finder_.add(packet, avio_tell(demuxer_.context().pb));
    }

    std::size_t size = 0;
    if (const auto* header = av_packet_get_side_data(&packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
        header && !std::ranges::equal(Bytes(header, size), headers_.back().second.extradata)) {
      if (!packets_.empty()) headers_.emplace_back(packets_.size(), headers_.back().second);
      headers_.back().second.extradata.assign(header, header + size);
    }
    TimedPacket& timed = packets_.emplace_back();
    timed.stamp = seconds(packet.pts != AV_NOPTS_VALUE ? packet.pts : packet.dts) + correction_;
    timed.hidden = packet.flags & AV_PKT_FLAG_DISCARD;
    timed.entry.first_piece = static_cast<std::uint32_t>(first);
    timed.entry.pieces = static_cast<std::uint32_t>(pieces.size() - first);
    if (const auto* skip = av_packet_get_side_data(&packet, AV_PKT_DATA_SKIP_SAMPLES, &size);
        skip && size >= 8) {
      if (packets_.size() == 1) delay_ = std::max<std::int64_t>(delay_, AV_RL32(skip));
      timed.padding = static_cast<int>(AV_RL32(skip + 4) & INT32_MAX);
    }
    last_duration_ = seconds(packet.duration);
  }

  /// Marks the packets that the demuxer has flagged as damaged. Where a recording ends inside a PES
  /// packet, it flags all of that, though only the last part is cut.
  void mark_flagged() {
    std::size_t end = packets_.size();
    if (!flagged_.empty() && flagged_.back() + 2 >= end && !matroska_) {
      packets_.back().hidden = true;
      for (end = flagged_.back() + 1; !flagged_.empty() && flagged_.back() + 1 == end; --end)
        flagged_.pop_back();
    }
    for (const std::size_t i : flagged_) packets_[i].entry.pieces = 0;
  }

  void measure() {
    // Other containers can be cut at any byte, which leaves a part of a packet at each end.
    const bool framed = tables_ || matroska_;
    constexpr std::ptrdiff_t kMostCutPackets = 32;
    for (std::size_t i = 0; i < headers_.size(); ++i) {
      const auto part = std::span(packets_).first(header_end(i)).subspan(headers_[i].first);
      const auto whole = measure_packets(part, headers_[i].second, demuxer_.file(), index_.bytes,
                                         rules_.tolerance, cancel_);
      const auto hide = [](std::span<TimedPacket> cut) {
        if (std::ssize(cut) > kMostCutPackets) return;
        for (TimedPacket& packet : cut) packet.hidden = true;
      };
      if (!framed && i == 0) hide({part.begin(), whole.begin()});
      if (!framed && i + 1 == headers_.size()) hide({whole.end(), part.end()});
    }
    // A damaged packet stands for all that is lost up to the next.
    for (std::size_t i = 0; i + 1 < packets_.size(); ++i) {
      TimedPacket& packet = packets_[i];
      const double step = packets_[i + 1].stamp - packet.stamp;
      if (packet.entry.pieces == 0 && step > 0 && step < av::kLongestPauseSeconds)
        packet.samples = static_cast<int>(std::lround(step * packet.rate));
    }
    // An MP4 gives its last packet the duration that leaves out the encoder's padding.
    TimedPacket& last = packets_.back();
    if (tables_ && last_duration_ > 0 && last_duration_ * last.rate < last.samples) {
      last.padding = last.samples - static_cast<int>(std::lround(last_duration_ * last.rate));
    }
  }

  std::size_t header_end(std::size_t i) const {
    return i + 1 < headers_.size() ? headers_[i + 1].first : packets_.size();
  }

  void make_sections() {
    std::vector<AudioSection>& sections = index_.sections;
    for (std::size_t h = 0; h < headers_.size(); ++h) {
      const auto& [first, codec] = headers_[h];
      for (std::size_t i = first; i < header_end(h); ++i) {
        const TimedPacket& packet = packets_[i];
        if (i == first || packet.rate != sections.back().rate)
          sections.push_back({codec, packet.rate, packet.samples, {}});
        sections.back().packets.push_back(packet.entry);
      }
    }
    for (AudioSection& section : sections) section.packets.shrink_to_fit();
  }

  const Index& video_;
  CancelToken& cancel_;
  Demuxer& demuxer_;
  AVStream& stream_;
  double tick_;
  bool tables_;
  bool matroska_;
  bool transport_;
  TimelineRules rules_;
  std::int64_t delay_ = 0;  ///< The encoder's, in samples at `delay_rate_`.
  int delay_rate_ = 1;
  double correction_ = 0;
  double last_duration_ = 0;
  std::int64_t last_position_ = -1;
  AudioIndex index_;
  PieceFinder finder_{demuxer_.file(), index_.bytes};
  std::vector<TimedPacket> packets_;
  std::vector<std::size_t> flagged_;
  std::vector<std::pair<std::size_t, AudioCodec>> headers_;  ///< Each with its first packet.
};

}  // namespace

std::size_t AudioIndex::memory_bytes() const {
  std::size_t total = bytes.pieces.capacity() * sizeof(BytePiece) + bytes.kept.capacity();
  for (const AudioSection& section : sections) {
    total += sizeof section + section.codec.extradata.size() +
             section.packets.capacity() * sizeof(AudioPacket);
  }
  return total;
}

void check_audio_packets(const std::string& path, std::size_t count) {
  constexpr std::size_t kMost = 1 << 25;  // Over a week of AAC.
  if (count >= kMost) throw InputError(path, "its sound has too many packets; cut it into parts");
}

AudioIndex index_audio(const Index& video, int number, CancelToken& cancel) {
  if (video.stream->audio_streams.empty()) return {};
  const StageScope scope(Stage::index);
  const Stream& file = *video.stream;
  Demuxer demuxer(file.path, Demuxer::Probe::if_needed, file.extent);
  AVStream& audio = select_audio(demuxer, number);
  if (!has_several_edits(demuxer, audio, video))
    return AudioScan(video, demuxer, audio, cancel).run();
  Demuxer unedited(file.path, Demuxer::Probe::never, file.extent, Demuxer::Edits::ignored);
  const Index alone{video.stream, {}, {}, {0}, {}};
  return apply_edits(AudioScan(alone, unedited, select_audio(unedited, number), cancel).run(),
                     sound_edits(demuxer, audio, video), file.path);
}

}  // namespace reelfeed
