#include "media/packet_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/trace.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

PacketReader::PacketReader(const Span& span, bool drops) : span_(span), bitstream_(*span.stream) {
  const StageScope scope(Stage::read);
  const Stream& stream = *span.stream;
  drops_ = drops && bitstream_.reorders() && !stream.split_fields &&
           span.frames.size() < span.packets.size();
  if (stream.access == Access::direct) {
    file_.emplace(open_source(stream.path, stream.extent), span.packets);
  } else if (stream.access == Access::seek) {
    demuxer_.emplace(stream.path, Demuxer::Probe::never, stream.extent);
    demuxer_->seek_to_byte(span.packets.front().position);
  } else {
    demuxer_.emplace(stream.path, Demuxer::Probe::if_needed, stream.extent);
    stream_index_ = demuxer_->select_video(stream.number).index;
    if (stream.counted && !stream.flaw.empty()) demuxer_->tolerate_losses();
    for (std::int64_t i = 0; i < span.first_packet; ++i) demux();
  }
}

AVPacket* PacketReader::next() {
  const StageScope scope(Stage::read);
  if (span_.stream->counted) return demux() ? packet_.get() : nullptr;
  while (place_ < std::ssize(span_.packets)) {
    const Packet& packet = span_.packets[place_];
    fetch(packet);
    packet_->pts = place_++;
    packet_->dts = AV_NOPTS_VALUE;
    packet_->flags = 0;
    const bool wanted = std::ranges::binary_search(span_.frames, packet.frame);
    // Wanted packets are looked at too, as their parameter sets say what may be dropped later.
    const bool disposable = drops_ && bitstream_.inspect(av::bytes_of(*packet_)).disposable;
    if (wanted || !disposable) return packet_.get();
  }
  return nullptr;
}

bool PacketReader::lacks_reference() {
  if (!bitstream_.reorders()) return false;
  if (!references_) references_.emplace(*span_.stream);
  std::size_t size = 0;
  if (const auto* sets = av_packet_get_side_data(packet_.get(), AV_PKT_DATA_NEW_EXTRADATA, &size)) {
    references_->change_extradata(*span_.stream, {sets, size});
  }
  return references_->lacks_reference(av::bytes_of(*packet_)) &&
         (span_.stream->counted || span_.packets[place_ - 1].frame != Packet::kUndecodable);
}

void PacketReader::fetch(const Packet& packet) {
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
  std::int64_t count = 0;
  for (PacketReader reader(span); reader.next();) ++count;
  return count;
}

}  // namespace reelfeed
