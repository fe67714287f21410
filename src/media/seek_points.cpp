#include "media/seek_points.hpp"

#include <array>

#include "media/numbering.hpp"

namespace reelfeed {
namespace {

/// The demuxers of these can begin at any unit. The others seek by their own tables.
bool seeks_by_byte(const Stream& stream) {
  constexpr std::array kResynchronising{"mpeg", "mpegts", "asf", "ogg"};
  return std::ranges::count(kResynchronising, stream.container) > 0;
}

}  // namespace

void add_seek_points(Index& index, std::span<const PacketFacts> facts) {
  const bool by_byte = seeks_by_byte(*index.stream);
  // A seek goes two positions back, as a parser may misplace the first packet that it finds.
  std::array<std::int64_t, 3> recent{};
  recent.fill(RandomAccessPoint::kNoSeek);
  PacketPlace place;
  auto start = index.starts.begin();
  for (std::int64_t i = 0; i < std::ssize(facts); ++i) {
    const PacketFacts& packet = facts[i];
    if (packet.position >= 0 && packet.position < place.position) return;
    place.advance(packet.position);
    index.packets[i].position = place.position;
    const std::int64_t stamp = is_plausible(packet.dts) ? packet.dts : packet.pts;
    if (place.rank == 0) recent = {by_byte ? place.position : stamp, recent[0], recent[1]};
    for (; start != index.starts.end() && start->packet == i; ++start) {
      start->seek_to = is_plausible(recent[2]) ? recent[2] : RandomAccessPoint::kNoSeek;
      start->rank = place.rank;
    }
  }
}

void seek_before(const RandomAccessPoint& start, Demuxer& demuxer, const Stream& stream) {
  // A program stream does not name its codecs, and what follows a seek may be too little to guess.
  if (stream.container == "mpeg") demuxer.context().video_codec_id = av::codec_id(stream.codec);
  if (seeks_by_byte(stream)) return demuxer.seek_to_byte(start.seek_to);
  demuxer.seek_to_time(stream.index, start.seek_to);
}

}  // namespace reelfeed
