#include "media/counted_index.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "media/counted_numbering.hpp"
#include "media/losses.hpp"
#include "media/software_codec.hpp"
#include "media/stream_description.hpp"

namespace reelfeed {
namespace {

/// Decodes every packet, and records what became of each.
class FullDecode {
 public:
  explicit FullDecode(Stream& stream) : stream_(stream), codec_(stream, {}), bitstream_(stream) {}

  void add(AVPacket& packet) {
    const std::int64_t number = std::ssize(record.packets);
    check_frame_count(stream_.path, (number + 1) / 2);  // A frame may be two packets.
    PacketFacts& facts = record.packets.emplace_back(
        PacketFacts{packet.pos, packet.size, packet.pts, packet.dts, packet.duration});
    // Matroska has no DTS, and libavformat's guess for the first packet is 0 wherever that lies.
    if (number == 0 && stream_.container == "matroska" && packet.pts > 0) facts.dts = kNoTime;
    facts.shown = !(packet.flags & AV_PKT_FLAG_DISCARD);
    if (packet.flags & AV_PKT_FLAG_KEY) facts.entry = Entry::closed;
    record.decoded.push_back(false);
    inspect(packet, facts);
    const bool started = !record.pictures.empty();
    // The decoder would drop the picture of a discarded packet with no sign that there was one.
    packet.flags &= ~AV_PKT_FLAG_DISCARD;
    packet.pts = packet.dts = number;
    // Streams that were cut from longer ones start with packets that cannot be decoded.
    if (decode(&packet) >= 0 || facts.may_show_nothing) return;
    facts.unreadable |= started;
    if (mpeg_) due_.push_back(number);
  }

  void mark(const Loss& loss) {
    if (stream_.flaw.empty()) stream_.flaw = loss.cause;
    const auto count = std::min<std::size_t>(std::max(loss.suspects, 1), record.packets.size());
    for (PacketFacts& facts : std::span(record.packets).last(count)) facts.follows_loss = true;
  }

  void finish(const AVStream& video) {
    decode(nullptr);
    adopt_headers(stream_, bitstream_, video);
    adopt_square_pixels(stream_, video);
    // A packet that gave a picture after all is for the decoder to report.
    for (std::size_t i = 0; i < record.packets.size(); ++i) {
      if (record.decoded[i]) record.packets[i].unreadable = false;
    }
    for (const std::size_t i : due_) {
      if (!record.decoded[i] && i > entry() && !leads_entry(i)) record.packets[i].unreadable = true;
    }
  }

  /// The packet of the first picture.
  std::size_t entry() const { return first_; }

  DecodeRecord record;

 private:
  /// The B-frames of an open GOP cannot be decoded at the start of a stream.
  bool leads_entry(std::size_t packet) const {
    const std::int64_t pts = record.packets[packet].pts;
    return packet < entry() + kReorderingReach && pts != kNoTime &&
           pts < record.packets[entry()].pts;
  }

  void inspect(const AVPacket& packet, PacketFacts& facts) {
    constexpr int kLongestUncodedVop = 19;
    const Bytes content = av::bytes_of(packet);
    if (!mpeg_) {
      const PacketHeader header = bitstream_.inspect(content);
      facts.unreadable = bitstream_.is_unreadable(header);
      facts.may_show_nothing = header.recovery_point || (!header.shown && !header.malformed);
      return;
    }
    // Where a parser finds the packets, the first may be the tail of a picture.
    const bool whole = record.packets.size() > 1 || framed_;
    const bool pictureless = lacks_mpeg_picture(content, mpeg4_);
    facts.unreadable = whole && pictureless;
    facts.may_show_nothing = packet.size <= kLongestUncodedVop || (pictureless && !whole);
    if (packet.flags & AV_PKT_FLAG_KEY && packet.size > kLongestUncodedVop) {
      due_.push_back(record.packets.size() - 1);
    }
  }

  int decode(const AVPacket* packet) {
    return codec_.decode(packet, [&](av::Handle<AVFrame> picture) { take(std::move(picture)); });
  }

  void take(av::Handle<AVFrame> picture) {
    if (!any_ && !av::is_key(*picture) && predicts_from_grey(stream_)) return;
    const auto known = [&](std::int64_t i) { return i >= 0 && i < std::ssize(record.packets); };
    const std::size_t packet = known(picture->pts) ? picture->pts : record.packets.size() - 1;
    const bool key = av::is_key(*picture) && !codec_.is_damaged(*picture);
    first_ = std::exchange(any_, true) ? std::min(first_, packet) : packet;
    record.decoded[packet] = true;
    // The B-frames that predict from it are output first, so the damage must be known beforehand.
    if (codec_.is_damaged(*picture)) record.concealed.insert(packet);
    if (!record.packets[packet].shown) return;
    check_frame_count(stream_.path, std::ssize(record.pictures) + 1);
    record.pictures.push_back({packet, known(picture->pkt_dts) ? picture->pkt_dts : -1, key});
    // Broadcasts switch between progressive and interlaced frames.
    if (stream_.field_order == FieldOrder::progressive)
      stream_.field_order = av::field_order(*picture);
    if (record.pictures.size() == 1) adopt_picture(stream_, std::move(picture));
  }

  Stream& stream_;
  /// One thread, as when the frames are fetched: only then is the count sure to be the same.
  SoftwareCodec codec_;
  Bitstream bitstream_;
  bool mpeg4_ = stream_.codec == "mpeg4";
  bool mpeg_ = mpeg4_ || stream_.codec == "mpeg1video" || stream_.codec == "mpeg2video";
  bool framed_ = stream_.container == "mov" || stream_.container == "matroska" ||
                 stream_.container == "avi" || stream_.container == "flv" ||
                 stream_.container == "nut";
  bool any_ = false;
  std::size_t first_ = 0;
  std::vector<std::size_t>
      due_;  ///< Packets that are damaged unless they give a picture, if they follow entry().
};

}  // namespace

bool predicts_from_grey(const Stream& stream) {
  constexpr std::array kCodecs{"mpeg4", "msmpeg4v1", "msmpeg4v2", "msmpeg4v3", "wmv1",
                               "wmv2",  "wmv3",      "h263",      "flv1",      "theora"};
  return std::ranges::count(kCodecs, stream.codec) > 0;
}

Index index_by_decoding(const VideoInput& input, CancelToken& cancel) {
  Demuxer demuxer(input.path, Demuxer::Probe::if_needed, input.extent);
  AVStream& video = select_video(demuxer, input);
  const auto stream = describe_stream(demuxer, video, input.stream);
  stream->access = Access::sequential;
  stream->counted = true;
  stream->reorder_depth = video.codecpar->video_delay;

  FullDecode decode(*stream);
  const auto packet = av::own(av_packet_alloc());
  while (demuxer.read(*packet)) {
    cancel.heartbeat();
    if (packet->stream_index != video.index || packet->size == 0) continue;
    decode.add(*packet);
    if (const auto loss = demuxer.take_loss()) decode.mark(*loss);
  }
  if (const auto loss = demuxer.take_loss()) decode.mark(*loss);
  decode.finish(video);
  DecodeRecord& record = decode.record;
  if (record.pictures.empty()) return {stream, {}, {RandomAccessPoint{}}, {0}, {}, {}};

  const TimeRules rules = settle_times(demuxer, video, *stream, record.packets);
  const auto lost = find_lost_start(demuxer, video, record.packets, decode.entry(), rules);
  if (lost) note_flaw(*stream, input.salvage, lost->cause);
  CountedNumbering numbering = number_pictures(record, decode.entry(), lost, rules);
  stream->suspect_packets = std::move(numbering.suspect_packets);
  stream->lost_frames = std::move(numbering.lost_frames);
  auto [times, jumps] =
      repair_times(std::move(numbering.stamps), record.packets.back().duration, rules);
  return {stream, {}, {RandomAccessPoint{}}, std::move(times), {}, std::move(jumps)};
}

}  // namespace reelfeed
