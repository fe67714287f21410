#include "media/packet_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/trace.hpp"
#include "io/url.hpp"
#include "media/remote_mp4.hpp"
#include "media/seek_points.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

bool is_decoded_by_dav1d(const Stream& stream) {
  const AVCodec* codec = stream.codec == "av1" ? avcodec_find_decoder(AV_CODEC_ID_AV1) : nullptr;
  return codec && std::string_view(codec->name) == "libdav1d";
}

}  // namespace

void restore_side_data(AVPacket& packet, const Stream& stream, std::int64_t number, bool starts) {
  for (const AVPacketSideDataType type : kLastingSideData) {
    const auto after = std::ranges::upper_bound(
        stream.side_data, std::pair<int, std::int64_t>(type, number), {},
        [](const SideData& side) { return std::pair(side.type, side.packet); });
    if (after == stream.side_data.begin()) continue;
    const SideData& side = after[-1];
    if (side.type != type || (side.packet != number && !starts)) continue;
    std::uint8_t* bytes = av_packet_new_side_data(&packet, type, side.bytes.size());
    if (!bytes) throw std::bad_alloc();
    std::ranges::copy(side.bytes, bytes);
  }
}

PacketReader::PacketReader(const Span& span, Skip skip) : span_(span), bitstream_(*span.stream) {
  const StageScope scope(Stage::read);
  const Stream& stream = *span.stream;
  if (skip != Skip::nothing && !stream.counted && span.frames.size() < span.packets.size()) {
    skips_ = (bitstream_.reorders() && !stream.split_fields) || mpeg_ != MpegSyntax::none;
    if (skip == Skip::unneeded && is_decoded_by_dav1d(stream)) av1_.emplace();
  }
  if (stream.access == Access::direct) {
    checks_starts_ = stream.container == "mov" && is_url(stream.path) &&
                     (bitstream_.reorders() || bitstream_.codec() == Bitstream::Codec::av1);
    file_.emplace(open_source(stream.path, stream.extent), span.packets);
  } else if (stream.access == Access::seek) {
    demuxer_.emplace(stream.path, Demuxer::Probe::never, stream.extent);
    demuxer_->seek_to_byte(span.packets.front().position);
  } else if (sought_ = seek(); !sought_) {
    demuxer_.emplace(stream.path, Demuxer::Probe::if_needed, stream.extent);
    stream_index_ = demuxer_->select_video(stream.number).index;
    if (stream.counted && !stream.flaw.empty()) demuxer_->tolerate_losses();
    for (std::int64_t i = 0; i < span.first_packet; ++i) demux();
  }
}

/// Reads up to the span's first packet from a place shortly before it. Returns false if the index
/// has no such place, or the packet is not found from there.
bool PacketReader::seek() try {
  if (span_.starts.empty() || span_.starts[0].seek_to == RandomAccessPoint::kNoSeek) return false;
  const Stream& stream = *span_.stream;
  const RandomAccessPoint& start = span_.starts[0];
  const Packet& first = span_.packets.front();
  const bool has_header = stream.container != "mpeg" && stream.container != "mpegts";
  // Without the extradata that probing finds, most parsers log an error for each picture.
  const bool probes = !has_header && mpeg_ != MpegSyntax::mpeg2;
  demuxer_.emplace(stream.path, probes ? Demuxer::Probe::if_needed : Demuxer::Probe::never,
                   stream.extent);
  if (has_header) stream_index_ = stream.index;
  seek_before(start, *demuxer_, stream);
  bool approached = false;  // Only then is the rank sure.
  for (PacketPlace place; demux();) {
    place.advance(packet_->pos);
    if (place.position < first.position) {
      approached = true;
    } else if (!approached || place.position > first.position || place.rank == start.rank) {
      return approached && place.position == first.position && packet_->size == first.size;
    }
  }
  return false;
} catch (const InputError&) {
  return false;
}

AVPacket* PacketReader::next() {
  const StageScope scope(Stage::read);
  if (span_.packets.empty()) return demux() ? packet_.get() : nullptr;
  while (queue_.empty() && av1_) queue_av1();
  if (!queue_.empty()) {
    packet_ = std::move(queue_.front().packet);
    has_frame_ = queue_.front().has_frame;
    pictures_ += queue_.front().pictures;
    queue_.pop_front();
    return packet_.get();
  }
  has_frame_ = true;
  while (fetch()) {
    // Wanted packets are looked at too, as their parameter sets say what may be dropped later.
    const bool disposable = skips_ && is_disposable();
    const std::int32_t frame = span_.packets[place_ - 1].frame;
    if (disposable && !std::ranges::binary_search(span_.frames, frame)) continue;
    if (frame != Packet::kUndecodable) ++pictures_;
    return packet_.get();
  }
  return nullptr;
}

bool PacketReader::is_disposable() {
  const Bytes content = av::bytes_of(*packet_);
  // In interlaced MPEG-4, the first B-VOP that is decoded sets the frame period for the others.
  if (mpeg_ == MpegSyntax::mpeg4 && span_.stream->field_order != FieldOrder::progressive &&
      span_.packets[place_ - 1].frame != Packet::kUndecodable) {
    return false;
  }
  return mpeg_ != MpegSyntax::none ? is_disposable_mpeg(content, mpeg_)
                                   : bitstream_.inspect(content).disposable;
}

/// What an AV1 frame is needed for shows only in later headers, so this reads ahead. Where it has
/// to stop before the span's end, it keeps all eight reference frames.
void PacketReader::queue_av1() {
  constexpr std::size_t kMostUnits = 1024;
  constexpr std::int64_t kMostBytes = 32 << 20;
  constexpr int kLongestWantedRun = 16;  // Where every frame is wanted, reading ahead only delays.
  std::vector<TemporalUnit> units;
  std::vector<av::Handle<AVPacket>> packets;
  av::Handle<AVPacket> unreadable;
  std::int64_t bytes = 0;
  for (int run = 0; units.size() < kMostUnits && bytes < kMostBytes && run < kLongestWantedRun;) {
    // A lost packet throws, which has to wait until the frames before it are out.
    if (place_ == std::ssize(span_.packets) || span_.packets[place_].size == 0) {
      av1_.reset();
      break;
    }
    fetch();
    auto unit = av1_->read(av::bytes_of(*packet_));
    bytes += packet_->size;
    auto packet = std::exchange(packet_, av::own(av_packet_alloc()));
    if (!unit) {
      unreadable = std::move(packet);
      av1_.reset();
      break;
    }
    unit->wanted = std::ranges::binary_search(span_.frames, span_.packets[place_ - 1].frame);
    run = unit->wanted ? run + 1 : 0;
    units.push_back(std::move(*unit));
    packets.push_back(std::move(packet));
  }
  mark_needed_frames(units, unreadable || place_ < std::ssize(span_.packets));
  for (std::size_t i = 0; i < units.size(); ++i) {
    AVPacket& packet = *packets[i];
    const std::vector<Av1Frame>& frames = units[i].frames;
    if (av_packet_make_writable(&packet) < 0) throw std::bad_alloc();
    const std::size_t size =
        remove_unneeded_frames(units[i], {packet.data, static_cast<std::size_t>(packet.size)});
    if (size == 0) continue;
    av_shrink_packet(&packet, static_cast<int>(size));
    const auto is_decoded = [](const Av1Frame& frame) { return frame.needed && !frame.repeats; };
    queue_.push_back(
        {std::move(packets[i]), frames.back().needed, std::ranges::count_if(frames, is_decoded)});
  }
  if (unreadable) queue_.push_back({std::move(unreadable)});
}

void PacketReader::check_start() const {
  check_assumed_entry(*span_.stream, span_.first_packet + place_ - 1,
                      Bitstream(*span_.stream).inspect(av::bytes_of(*packet_)));
}

bool PacketReader::lacks_reference() {
  if (!bitstream_.reorders()) return false;
  if (!references_) references_.emplace(*span_.stream);
  std::size_t size = 0;
  if (const auto* sets = av_packet_get_side_data(packet_.get(), AV_PKT_DATA_NEW_EXTRADATA, &size)) {
    references_->change_extradata(*span_.stream, {sets, size});
  }
  return references_->lacks_reference(av::bytes_of(*packet_)) &&
         (span_.packets.empty() || span_.packets[place_ - 1].frame != Packet::kUndecodable);
}

/// Puts the next of the span's packets into `packet_`. Returns false at the end.
bool PacketReader::fetch() {
  if (place_ == std::ssize(span_.packets)) return false;
  if (!std::exchange(sought_, false)) read(span_.packets[place_]);
  if (place_ == 0 && span_.first_packet > 0) add_start_headers();
  restore_side_data(*packet_, *span_.stream, span_.first_packet + place_, place_ == 0);
  packet_->pts = place_++;
  packet_->dts = AV_NOPTS_VALUE;
  const bool starts = std::ranges::binary_search(span_.starts, span_.first_packet + packet_->pts,
                                                 {}, &RandomAccessPoint::packet);
  // Some decoders, such as PNG's, take a packet without this flag for a difference to the last.
  packet_->flags = starts && span_.stream->counted ? AV_PKT_FLAG_KEY : 0;
  if (starts && checks_starts_) check_start();
  return true;
}

void PacketReader::read(const Packet& packet) {
  if (packet.size == 0) {
    throw InputError(span_.stream->path,
                     fmt::format("frame {} is lost, near byte {}", packet.frame, packet.position));
  }
  if (file_) {
    av_packet_unref(packet_.get());
    if (av_new_packet(packet_.get(), packet.size) < 0) throw std::bad_alloc();
    file_->read(place_, {packet_->data, static_cast<std::size_t>(packet.size)});
    return;
  }
  // After a seek, the tail of the previous packet may come first, and the parser may assign the
  // leading zero of a start code to another packet than it did when indexing.
  const int slack = place_ == 0 && span_.stream->access == Access::seek ? 1 : 0;
  for (int i = 0; i <= slack; ++i) {
    if (demux() && std::abs(packet_->size - packet.size) <= slack) return;
  }
  throw InputError(span_.stream->path,
                   fmt::format("packet {} is not as it was indexed; did the file change?",
                               span_.first_packet + place_));
}

/// The headers go into the packet, and not into the extradata: libavcodec reads the packet's again
/// once it has chosen Xvid's IDCT, which keeps the quantiser matrices in another order.
void PacketReader::add_start_headers() {
  const Bytes content = av::bytes_of(*packet_);
  const std::vector<std::uint8_t> headers = headers_before(content, *span_.stream);
  if (headers.empty()) return;
  auto whole = av::own(av_packet_alloc());
  if (av_new_packet(whole.get(), static_cast<int>(headers.size() + content.size())) < 0) {
    throw std::bad_alloc();
  }
  std::ranges::copy(content, std::ranges::copy(headers, whole->data).out);
  packet_ = std::move(whole);
}

bool PacketReader::demux() {
  while (demuxer_->read(*packet_)) {
    // Streams are numbered as they are met, which differs after a seek; their id does not.
    const bool ours = stream_index_ >= 0 ? packet_->stream_index == stream_index_
                                         : demuxer_->context().streams[packet_->stream_index]->id ==
                                               span_.stream->id;
    if (ours && packet_->size > 0) return true;
  }
  return false;
}

std::int64_t pictures_decoded(const Span& span) {
  if (span.stream->access == Access::images) return std::ssize(span.images);
  if (span.packets.empty()) return span.frames.back() + 1;
  PacketReader reader(span, Skip::unneeded);
  while (reader.next()) {
  }
  return reader.pictures();
}

}  // namespace reelfeed
