#include "media/counted_index.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "media/losses.hpp"
#include "media/packet_log.hpp"
#include "media/seek_points.hpp"
#include "media/software_codec.hpp"
#include "media/start_check.hpp"
#include "media/stream_description.hpp"

namespace reelfeed {
namespace {

/// Decodes every packet, and records what became of each.
class FullDecode {
 public:
  FullDecode(Stream& stream, PacketLog& log)
      : record(log.record), stream_(stream), log_(log), codec_(stream, {}), bitstream_(stream) {}

  void add(AVPacket& packet) {
    const std::int64_t number = std::ssize(record.packets);
    PacketFacts& facts = log_.add(packet);
    if (log_.promises_picture()) due_.push_back(number);
    if (!mpeg_) {
      const PacketHeader header = bitstream_.inspect(av::bytes_of(packet));
      facts.unreadable = bitstream_.is_unreadable(header);
      facts.may_show_nothing = header.recovery_point || (!header.shown && !header.malformed);
    }
    const bool started = !record.pictures.empty();
    // The decoder would drop the picture of a discarded packet with no sign that there was one.
    packet.flags &= ~AV_PKT_FLAG_DISCARD;
    packet.pts = packet.dts = number;
    // Streams that were cut from longer ones start with packets that cannot be decoded.
    if (decode(&packet) >= 0) return;
    if (started) failed.push_back(number);
    if (facts.may_show_nothing) return;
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
    for (const std::size_t i : log_.hidden_losses()) record.packets[i].unreadable = true;
    // In MPEG-4 with packed B-frames, the shortest packets stand in for frames.
    std::int64_t lead_of_decoded = 0;
    for (std::size_t i = 0; mpeg_ && i < record.packets.size(); ++i) {
      if (record.packets[i].may_show_nothing) lead_of_decoded += record.decoded[i] ? 1 : -1;
    }
    for (std::size_t i = 0; lead_of_decoded > 0 && i < record.packets.size(); ++i) {
      PacketFacts& packet = record.packets[i];
      // A stream may begin with single bytes for the encoder's delay, or be cut at a placeholder
      // that is marked as a key frame.
      if (i >= entry() || (packet.size > 1 && packet.entry == Entry::none))
        packet.may_show_nothing = false;
    }
    for (const std::size_t i : due_) {
      if (!record.decoded[i] && i > entry() && !leads_entry(i)) record.packets[i].unreadable = true;
    }
  }

  /// The packet of the first picture.
  std::size_t entry() const { return first_; }

  /// Whether every picture named its packet.
  bool names_packets() const { return names_packets_; }

  DecodeRecord& record;
  std::vector<std::size_t> hashes;   ///< Of `record.pictures`.
  std::vector<std::int64_t> failed;  ///< The packets that gave an error after the first picture.

 private:
  /// The B-frames of an open GOP cannot be decoded at the start of a stream.
  bool leads_entry(std::size_t packet) const {
    const std::int64_t pts = record.packets[packet].pts;
    return packet < entry() + kReorderingReach && pts != kNoTime &&
           pts < record.packets[entry()].pts;
  }

  int decode(const AVPacket* packet) {
    return codec_.decode(packet, [&](av::Handle<AVFrame> picture) { take(std::move(picture)); });
  }

  void take(av::Handle<AVFrame> picture) {
    if (!any_ && !av::is_key(*picture) && predicts_from_grey(stream_)) return;
    const auto known = [&](std::int64_t i) { return i >= 0 && i < std::ssize(record.packets); };
    const std::size_t packet = known(picture->pts) ? picture->pts : record.packets.size() - 1;
    names_packets_ &= known(picture->pts);
    const bool key = av::is_key(*picture) && !codec_.is_damaged(*picture);
    first_ = std::exchange(any_, true) ? std::min(first_, packet) : packet;
    record.decoded[packet] = true;
    // The B-frames that predict from it are output first, so the damage must be known beforehand.
    if (codec_.is_damaged(*picture)) record.concealed.insert(packet);
    if (!record.packets[packet].shown) return;
    check_frame_count(stream_.path, std::ssize(record.pictures) + 1);
    record.pictures.push_back({packet, known(picture->pkt_dts) ? picture->pkt_dts : -1, key});
    hashes.push_back(hash_picture(*picture));
    // Broadcasts switch between progressive and interlaced frames.
    if (stream_.field_order == FieldOrder::progressive)
      stream_.field_order = av::field_order(*picture);
    if (record.pictures.size() == 1) adopt_picture(stream_, std::move(picture));
  }

  Stream& stream_;
  PacketLog& log_;
  /// One thread, as when the frames are fetched: only then is the count sure to be the same.
  SoftwareCodec codec_;
  Bitstream bitstream_;
  bool mpeg_ = mpeg_syntax(stream_) != MpegSyntax::none;
  bool names_packets_ = true;
  bool any_ = false;
  std::size_t first_ = 0;
  std::vector<std::size_t>
      due_;  ///< Packets that are damaged unless they give a picture, if they follow entry().
};

/// The first packet, and the key frames before which no later frame is decoded.
std::vector<RandomAccessPoint> key_frames(const DecodeRecord& record,
                                          std::span<const Packet> packets) {
  std::vector<RandomAccessPoint> starts{{}};
  std::int32_t highest = -1;
  for (std::int64_t i = 0; i < std::ssize(packets); ++i) {
    const std::int32_t frame = packets[i].frame;
    if (frame <= highest) continue;
    if (highest >= 0 && record.pictures[frame].key && record.packets[i].entry != Entry::none) {
      starts.push_back({i, frame});
    }
    highest = frame;
  }
  return starts;
}

/// The frame of each picture, which is its number unless frames are lost before it.
std::vector<std::int32_t> frames_of_pictures(const Index& index) {
  std::vector<std::int32_t> frames;
  for (std::int32_t frame = 0; frame < index.frames(); ++frame) {
    if (!std::ranges::binary_search(index.stream->lost_frames, frame)) frames.push_back(frame);
  }
  return frames;
}

/// For each random access point, the end of its frames that no damage touches. A point that has
/// none is removed.
std::vector<std::int64_t> drop_damaged_starts(Index& index, std::span<const std::int64_t> failed) {
  const Stream& stream = *index.stream;
  std::vector<RandomAccessPoint> kept;
  std::vector<std::int64_t> ends;
  for (auto start = index.starts.begin(); start != index.starts.end(); ++start) {
    const bool last = start + 1 == index.starts.end();
    std::int64_t end = last ? index.frames() : start[1].frame;
    const auto first_of = [](std::span<const std::int64_t> sorted, std::int64_t from) {
      const auto found = std::ranges::lower_bound(sorted, from);
      return found == sorted.end() ? INT64_MAX : *found;
    };
    if (stream.irregular) {
      // The leading pictures of the next GOP are frames of this one.
      const std::int64_t stop = std::min<std::int64_t>(
          std::ssize(index.packets), (last ? INT32_MAX : start[1].packet) + kReorderingReach);
      const std::int64_t damaged = std::min(first_of(stream.suspect_packets, start->packet),
                                            first_of(failed, start->packet));
      for (std::int64_t i = damaged; i < stop; ++i) {
        if (const std::int64_t frame = index.packets[i].frame; frame >= 0)
          end = std::min(end, frame);
      }
      end = std::min(end, first_of(stream.lost_frames, start->frame));
    }
    if (end <= start->frame && !kept.empty()) continue;
    kept.push_back(*start);
    ends.push_back(end);
  }
  index.starts = std::move(kept);
  return ends;
}

/// Gives the index its packets and random access points, if a second decode confirms them.
void add_starts(Index& index, const PacketLog& log, const FullDecode& decode, CancelToken& cancel) {
  auto packets = log.list();
  auto side_data = log.side_data();
  if (!decode.names_packets() || !packets || !side_data) return;
  const auto listed = std::make_shared<Stream>(*index.stream);
  const auto is_concealed = [&](std::int64_t i) { return log.record.concealed.contains(i); };
  listed->irregular = !decode.failed.empty() || !listed->flaw.empty() ||
                      !listed->lost_frames.empty() ||
                      !std::ranges::all_of(listed->suspect_packets, is_concealed);
  listed->side_data = std::move(*side_data);
  if (log.is_direct()) listed->access = Access::direct;
  Index trial = index;
  trial.stream = listed;
  trial.starts = key_frames(log.record, *packets);
  trial.packets = std::move(*packets);

  const std::vector<std::int32_t> frames = frames_of_pictures(index);
  std::vector<std::size_t> hashes(index.frames());
  for (std::size_t i = 0; i < frames.size(); ++i) hashes[frames[i]] = decode.hashes[i];
  for (RandomAccessPoint& start : std::span(trial.starts).subspan(1))
    start.frame = frames[start.frame];
  for (Packet& packet : trial.packets) {
    if (packet.frame >= 0) packet.frame = frames[packet.frame];
  }
  const std::vector<std::int64_t> ends = drop_damaged_starts(trial, decode.failed);
  if (trial.starts.size() < 2 || !starts_are_exact(trial, ends, hashes, cancel)) return;
  if (!log.is_direct()) add_seek_points(trial, log.record.packets);
  index = std::move(trial);
}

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

  PacketLog log(demuxer, video, *stream);
  FullDecode decode(*stream, log);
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

  // No frame is left whose decoding would report a loss after the last picture.
  const std::size_t last = std::ranges::max(record.pictures, {}, &DecodedPicture::packet).packet;
  if (const auto losses = log.hidden_losses(); !losses.empty() && losses.back() > last) {
    note_flaw(*stream, input.salvage,
              fmt::format("damaged near byte {} (its last frames are lost)",
                          record.packets[losses.back()].position));
  }
  const TimeRules rules = settle_times(demuxer, video, *stream, record.packets);
  const auto lost = find_lost_start(demuxer, video, record.packets, decode.entry(), rules);
  if (lost) note_flaw(*stream, input.salvage, lost->cause);
  CountedNumbering numbering = number_pictures(record, decode.entry(), lost, rules);
  stream->suspect_packets = std::move(numbering.suspect_packets);
  stream->lost_frames = std::move(numbering.lost_frames);
  Index index = log.make_index(stream, std::move(numbering.stamps), rules);
  add_starts(index, log, decode, cancel);
  return index;
}

}  // namespace reelfeed
