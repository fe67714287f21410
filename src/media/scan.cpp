#include "media/scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "media/big_endian.hpp"
#include "media/edit_cuts.hpp"
#include "media/limits.hpp"
#include "media/order_parser.hpp"
#include "media/remote_mp4.hpp"
#include "media/sample_reader.hpp"

namespace reelfeed {
namespace {

/// This many packets of an MP4 are checked against the bitstream before its tables are trusted.
constexpr std::size_t kCheckedPackets = 48;

class Scanner {
 public:
  Scanner(Demuxer& demuxer, AVStream& video, Stream& stream, ScanRules rules)
      : file_(demuxer.file()),
        samples_(file_),
        cuts_(demuxer, video),
        stream_(stream),
        bitstream_(stream),
        tables_(stream.container == "mov"),
        trust_times_(tables_ && rules.trust_times),
        salvage_(rules.salvage) {
    const AVCodecDescriptor* codec = avcodec_descriptor_get(video.codecpar->codec_id);
    intra_only_ = codec && (codec->props & AV_CODEC_PROP_INTRA_ONLY);
    stream.access = stream.container == "mpegts" ? Access::seek : Access::direct;
    if (bitstream_.reorders()) parser_.emplace(stream);
    if (!tables_) return;
    demuxer.skip_content(video);
    packets_.reserve(avformat_index_get_entries_count(&video));
    if (!file_.is_remote()) return;
    remote_.emplace(file_, video);
    checked_packets_ = RemoteSamples::kChecked;
    samples_.before_read = [this](std::int64_t position) { remote_->before_read(position); };
  }

  bool understands_codec() const {
    return intra_only_ || bitstream_.codec() != Bitstream::Codec::other;
  }

  /// Returns false if, given this packet, only a full decode can number the frames.
  bool add(const AVPacket& packet) {
    for (const AVPacketSideData& side : std::span(packet.side_data, packet.side_data_elems)) {
      if (side.type == AV_PKT_DATA_NEW_EXTRADATA || side.type == AV_PKT_DATA_PALETTE) return false;
    }
    const std::size_t number = packets_.size();
    check_frame_count(stream_.path, std::ssize(packets_) + 1);
    // Filled in place: to copy what was just written field by field stalls the processor.
    PacketFacts& facts = packets_.emplace_back();
    facts = {packet.pos, packet.size, packet.pts, packet.dts, packet.duration};
    if (tables_ && facts.position + facts.size > file_.size()) {
      note_flaw(stream_, salvage_,
                fmt::format("the file is cut short: it ends in packet {}", number));
    }
    if (!tables_ && stream_.access == Access::direct) locate(packet, facts);

    // The tables do not tell a field from a frame.
    if (bitstream_.allows_fields()) trust_times_ = false;
    const bool needs_order = parser_ && (!trust_times_ || number < checked_packets_);
    if (needs_order && unordered_) return false;
    unordered_ = parser_ && !needs_order;
    const Entry assumed = remote_ && !needs_order ? remote_->assumed_entry() : Entry::none;
    std::optional<Bytes> content;
    if (assumed == Entry::none)
      content = tables_ ? read_content(packet, needs_order) : av::bytes_of(packet);
    PacketHeader header = content ? bitstream_.inspect(*content) : PacketHeader{};
    if (header.splice || (header.entry == Entry::open && follows_sequence_end())) return false;
    if (remote_) remote_->observe(packet, header, content.value_or(Bytes()));
    if (!content && packet.flags & AV_PKT_FLAG_KEY) header.entry = assumed;
    drops_prior_ |= header.drops_prior && number > 0;
    if (number == 0 && content) stream_.x264_build = find_x264_build(*content);

    facts.shown = (header.shown || parser_) && !(packet.flags & AV_PKT_FLAG_DISCARD);
    facts.entry = entry_of(packet, header);
    facts.unreadable = bitstream_.is_unreadable(header);
    facts.may_show_nothing = header.recovery_point;
    facts.follows_cut = facts.entry != Entry::none && number > 0 &&
                        cuts_.separates(packets_.end()[-2].position, facts.position);
    facts.resets_order = !parser_ || header.entry == Entry::closed || facts.follows_cut;
    facts.new_format = header.signature != 0 && signatures_.insert(header.signature).second;
    if (facts.unreadable && !header.shown && !parser_) {
      // It may have been a hidden frame of VP8 or a shown one, which only the times can tell.
      note_no_picture(facts);
      facts.shown = !entered_ && !(packet.flags & AV_PKT_FLAG_DISCARD);
    }
    if (needs_order && content && !find_order(*content, header, facts)) return false;
    entered_ |= facts.entry != Entry::none;
    return packets_.size() != checked_packets_ || judge_times();
  }

  /// Records a loss. Call it after adding the packet that came with the loss, or at the end.
  void mark(const Loss& loss, bool at_end) {
    note_flaw(stream_, salvage_, loss.cause);
    const Entry last_entry = packets_.empty() ? Entry::none : packets_.back().entry;
    const auto suspects = std::min<std::size_t>(loss.suspects, packets_.size());
    for (PacketFacts& facts : std::span(packets_).last(suspects)) {
      facts.follows_loss = true;
      facts.entry = Entry::none;
    }
    if (loss.ends_here && !packets_.empty()) packets_.back().entry = last_entry;
    if (at_end) packets_.push_back({.position = file_.size(), .shown = false});
    packets_.back().follows_loss = true;
  }

  std::optional<Scan> finish() {
    if (packets_.size() < checked_packets_ && !judge_times()) return std::nullopt;
    if (trust_times_ && parser_ && (packets_.size() >= checked_packets_ || !unreadable_.empty())) {
      for (PacketFacts& facts : packets_) facts.order = facts.pts;
    }
    if (parser_ && parser_->field_order() != FieldOrder::progressive) {
      stream_.field_order = parser_->field_order();
    }
    return Scan{std::move(packets_), bitstream_, drops_prior_};
  }

 private:
  void note_no_picture(PacketFacts& facts) {
    note_flaw(stream_, salvage_,
              fmt::format("damaged near byte {} (a packet holds no picture)", facts.position));
    facts.follows_loss = true;
  }

  /// Whether the MP4 sample before the last one added ends in HEVC's end of sequence or bitstream.
  bool follows_sequence_end() {
    const bool hevc = bitstream_.codec() == Bitstream::Codec::hevc;
    if (!tables_ || !hevc || !bitstream_.length_prefixed() || packets_.size() < 2) return false;
    const PacketFacts& before = packets_.end()[-2];
    const int bytes = bitstream_.length_bytes() + 2;
    if (before.size < bytes) return false;
    const Bytes tail = samples_.read(before.position + before.size - bytes, bytes);
    return (big_endian(tail) & ~std::uint64_t{0x200}) == 0x24801;  // Length 2, type 36 or 37.
  }

  /// Returns false if the packet is neither a frame, nor a field of one, nor damaged.
  bool find_order(Bytes content, const PacketHeader& header, PacketFacts& facts) {
    if (!header.shown) {
      if (!header.malformed && !content.empty()) return false;
      if (trust_times_) {
        unreadable_.insert(packets_.size() - 1);  // Its PTS gives its order. Decoding will fail.
      } else {
        note_no_picture(facts);
      }
      return true;
    }
    facts.order = parser_->order_of(content);
    const int parity = parser_->parity();
    if (header.pictures > (parity != 0 ? 2 : 1) && !header.malformed) return false;
    const int lone = header.pictures == 2 ? 0 : parity;
    const int open = std::exchange(open_field_, lone);
    if (open != 0 && lone == -open && facts.entry == Entry::none) {
      open_field_ = 0;
      stream_.split_fields = facts.second_field = true;
      facts.shown = facts.resets_order = false;
      PacketFacts& partner = packets_.end()[-2];
      facts.order = partner.order;
      if (std::in_range<std::int32_t>(partner.duration)) partner.duration *= 2;
    } else if (open != 0 && entered_) {
      return false;
    }
    if (entered_ || facts.entry != Entry::none) parser_->note_fields(header, bitstream_);
    return true;
  }

  /// Decides whether an MP4's PTS give the display order. Returns false if nothing does.
  bool judge_times() {
    trust_times_ = trust_times_ && times_follow_order();
    return trust_times_ || unreadable_.empty();
  }

  /// As much of an MP4 sample as the index needs, which is often nothing.
  std::optional<Bytes> read_content(const AVPacket& packet, bool needs_order) {
    using enum Bitstream::Codec;
    const auto codec = bitstream_.codec();
    if (codec == vp8 || codec == vp9) {
      // Only a frame that is not shown itself needs its end read, for a superframe's index.
      const Bytes start = samples_.read(packet.pos, std::min(packet.size, 8));
      if (start.empty()) return std::nullopt;
      const bool shown = start[0] & (codec == vp8 ? 16 : (start[0] & 0x30) == 0x30 ? 1 : 2);
      return shown ? start : samples_.read(packet.pos, packet.size);
    }
    if (codec == other || !(needs_order || packet.flags & AV_PKT_FLAG_KEY)) return std::nullopt;
    const Bytes content = samples_.read_headers(packet.pos, packet.size, bitstream_, needs_order);
    return content.empty() && !needs_order ? std::nullopt : std::optional(content);
  }

  void locate(const AVPacket& packet, PacketFacts& facts) {
    demuxed_positions_.push_back(packet.pos);
    if (const auto position = samples_.locate(packet.pos, av::bytes_of(packet))) {
      facts.position = *position;
      return;
    }
    stream_.access = Access::sequential;
    for (std::size_t i = 0; i < demuxed_positions_.size(); ++i) {
      packets_[i].position = demuxed_positions_[i];
    }
  }

  Entry entry_of(const AVPacket& packet, const PacketHeader& header) {
    if (intra_only_) return Entry::closed;
    const bool has_sets = header.sps && header.pps;
    foreign_sets_ |= header.foreign_sets;
    if (parser_ && !has_sets && (foreign_sets_ || stream_.extradata.empty())) return Entry::none;
    // A seek finds a packet only if it begins a unit of the container.
    const bool shares_position = packets_.size() > 1 && packets_.end()[-2].position == packet.pos;
    if (stream_.access == Access::seek && (packet.pos < 0 || shares_position)) return Entry::none;
    return header.entry;
  }

  /// Remuxed raw streams have their PTS in decoding order; then only the POC gives the display
  /// order.
  bool times_follow_order() const {
    for (std::size_t i = 0; i < packets_.size(); ++i) {
      for (std::size_t k = i + 1; k < packets_.size() && !packets_[k].resets_order; ++k) {
        // An unreadable packet may have been a key frame, which resets the order.
        if (unreadable_.contains(i) || unreadable_.contains(k)) break;
        const PacketFacts& a = packets_[i];
        const PacketFacts& b = packets_[k];
        if (a.pts == b.pts || (a.order < b.order) != (a.pts < b.pts)) return false;
      }
    }
    return true;
  }

  const ByteSource& file_;
  SampleReader samples_;
  EditCuts cuts_;
  std::optional<RemoteSamples> remote_;
  std::size_t checked_packets_ = kCheckedPackets;
  Stream& stream_;
  Bitstream bitstream_;
  bool tables_;
  bool trust_times_;
  bool salvage_;
  bool intra_only_ = false;
  bool unordered_ = false;  ///< Some packets have no POC, only a PTS.
  bool entered_ = false;
  bool drops_prior_ = false;
  int open_field_ = 0;  ///< The parity of a field that waits for its partner.
  bool foreign_sets_ = false;
  std::optional<OrderParser> parser_;
  std::set<std::size_t> signatures_;
  std::set<std::size_t> unreadable_;
  std::vector<std::int64_t> demuxed_positions_;  ///< What locate() was given.
  std::vector<PacketFacts> packets_;
};

}  // namespace

void note_flaw(Stream& stream, bool salvage, const std::string& cause) {
  if (!salvage) throw InputError(stream.path, cause);
  if (stream.flaw.empty()) stream.flaw = cause;
}

std::optional<Scan> scan_packets(Demuxer& demuxer, AVStream& video, Stream& stream, ScanRules rules,
                                 CancelToken& cancel) {
  Scanner scanner(demuxer, video, stream, rules);
  if (!scanner.understands_codec()) return std::nullopt;
  const auto packet = av::own(av_packet_alloc());
  while (demuxer.read(*packet)) {
    cancel.heartbeat();
    if (packet->stream_index != video.index || packet->size == 0) continue;
    if (!scanner.add(*packet)) return std::nullopt;
    if (const auto loss = demuxer.take_loss()) scanner.mark(*loss, false);
  }
  if (const auto loss = demuxer.take_loss()) scanner.mark(*loss, true);
  return scanner.finish();
}

}  // namespace reelfeed
