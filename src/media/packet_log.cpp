#include "media/packet_log.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "media/limits.hpp"
#include "media/packet_reader.hpp"

namespace reelfeed {
namespace {

constexpr int kAviChunkHeaderBytes = 8;
constexpr std::size_t kMostSideBytes = 64 << 20;
/// In the others, a parser finds the packets.
constexpr std::array kFramedContainers{"mov", "matroska", "avi", "flv", "nut"};

}  // namespace

PacketLog::PacketLog(const Demuxer& demuxer, AVStream& video, const Stream& stream)
    : video_(video),
      stream_(stream),
      samples_(demuxer.file()),
      mpeg_(mpeg_syntax(stream)),
      packed_(mpeg_ == MpegSyntax::mpeg4 ? Bytes(stream.extradata) : Bytes()),
      framed_(std::ranges::count(kFramedContainers, stream.container) > 0),
      whole_chunks_(stream.container == "avi" && mpeg_ == MpegSyntax::mpeg4),
      direct_(!stream.alpha_layer) {}

PacketFacts& PacketLog::add(const AVPacket& packet) {
  const bool first = record.packets.empty();
  check_frame_count(stream_.path, (std::ssize(record.packets) + 1) / 2);  // A frame may be two.
  PacketFacts& facts = record.packets.emplace_back(
      PacketFacts{packet.pos, packet.size, packet.pts, packet.dts, packet.duration});
  record.decoded.push_back(false);
  // Matroska has no DTS, and libavformat's guess for the first packet is 0 wherever that lies.
  if (first && stream_.container == "matroska" && packet.pts > 0) facts.dts = kNoTime;
  facts.shown = !(packet.flags & AV_PKT_FLAG_DISCARD);
  if (packet.flags & AV_PKT_FLAG_KEY) facts.entry = Entry::closed;
  if (mpeg_ != MpegSyntax::none) {
    // Where a parser finds the packets, the first may be the tail of a picture.
    const bool whole = !first || framed_;
    const bool pictureless = lacks_mpeg_picture(av::bytes_of(packet), mpeg_);
    facts.unreadable = whole && pictureless;
    facts.may_show_nothing = packet.size <= kLongestUncodedVop || (pictureless && !whole);
  }
  if (mpeg_ == MpegSyntax::mpeg4) packed_.add(av::bytes_of(packet));
  for (const AVPacketSideData& side : std::span(packet.side_data, packet.side_data_elems)) {
    if (std::ranges::count(kLastingSideData, side.type) == 0) continue;
    side_bytes_ += sizeof(SideData) + side.size;
    if (side_bytes_ > kMostSideBytes) continue;
    side_data_.push_back(
        {std::ssize(record.packets) - 1, side.type, {side.data, side.data + side.size}});
  }
  const auto position = direct_ ? locate(packet) : std::nullopt;
  direct_ = position.has_value();
  if (position) positions_.push_back(*position);
  return facts;
}

/// A chunk that is where the AVI's index has it need not be read a second time.
std::optional<std::int64_t> PacketLog::locate(const AVPacket& packet) {
  const std::int64_t header = packet.pos - kAviChunkHeaderBytes;
  const AVIndexEntry* entry = nullptr;
  while (whole_chunks_ && (entry = avformat_index_get_entry(&video_, chunk_)) &&
         entry->pos < header) {
    ++chunk_;
  }
  if (entry && entry->pos == header && entry->size == packet.size) return packet.pos;
  return samples_.locate(packet.pos, av::bytes_of(packet));
}

std::optional<std::vector<SideData>> PacketLog::side_data() const {
  if (side_bytes_ > kMostSideBytes) return std::nullopt;
  std::vector<SideData> sorted = side_data_;
  std::ranges::stable_sort(sorted, {}, &SideData::type);
  return sorted;
}

bool PacketLog::promises_picture() const {
  const PacketFacts& last = record.packets.back();
  return mpeg_ != MpegSyntax::none && last.entry != Entry::none && last.size > kLongestUncodedVop;
}

std::optional<std::vector<Packet>> PacketLog::list() const {
  std::vector<Packet> packets;
  packets.reserve(record.packets.size());
  for (std::size_t i = 0; i < record.packets.size(); ++i) {
    packets.push_back({direct_ ? positions_[i] : record.packets[i].position, record.packets[i].size,
                       record.decoded[i] ? Packet::kHidden : Packet::kUndecodable});
  }
  for (std::int32_t n = 0; n < std::ssize(record.pictures); ++n) {
    if (std::exchange(packets[record.pictures[n].packet].frame, n) >= 0) return std::nullopt;
  }
  return packets;
}

Index PacketLog::make_index(std::shared_ptr<const Stream> stream, std::vector<std::int64_t> stamps,
                            TimeRules rules) const {
  auto [times, jumps] = repair_times(std::move(stamps), record.packets.back().duration, rules);
  return {std::move(stream), {}, {RandomAccessPoint{}}, std::move(times), {}, std::move(jumps)};
}

}  // namespace reelfeed
