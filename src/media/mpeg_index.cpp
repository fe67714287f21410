#include "media/mpeg_index.hpp"

#include <algorithm>
#include <utility>

#include "media/limits.hpp"
#include "media/mpeg_headers.hpp"
#include "media/packet_log.hpp"
#include "media/seek_points.hpp"
#include "media/software_codec.hpp"
#include "media/stream_description.hpp"

namespace reelfeed {
namespace {

/// Takes the format from the first key frame. Returns false if libavcodec refuses its headers.
bool adopt_key_frame(Stream& stream, const AVPacket& packet) {
  std::vector<std::uint8_t> bytes = headers_before(av::bytes_of(packet), stream);
  bytes.insert(bytes.end(), packet.data, packet.data + packet.size);
  const auto whole = av::own(av_packet_alloc());
  whole->size = static_cast<int>(bytes.size());
  bytes.resize(bytes.size() + AV_INPUT_BUFFER_PADDING_SIZE);
  whole->data = bytes.data();
  auto key = SoftwareCodec(stream, {}).preview(*whole);
  if (!key) return false;
  adopt_picture(stream, std::move(key));
  return true;
}

/// Adds the pictures to `record` in the order in which a decoder outputs them, and returns the
/// random access points. A reference picture waits for the next one, or for a restart.
std::vector<RandomAccessPoint> order_pictures(const MpegHeaders& headers, DecodeRecord& record) {
  std::vector<RandomAccessPoint> starts;
  const auto output = [&](std::int64_t packet, std::int64_t trigger) {
    if (packet < 0) return;
    const MpegPicture& picture = headers.pictures[packet];
    if (picture.entry && !picture.restarts) starts.push_back({packet, std::ssize(record.pictures)});
    record.decoded[packet] = true;
    if (record.packets[packet].shown) {
      record.pictures.push_back({static_cast<std::size_t>(packet), trigger, picture.entry});
    }
  };
  std::int64_t waiting = -1;
  for (std::int64_t i = 0; i < std::ssize(headers.pictures); ++i) {
    const MpegPicture& picture = headers.pictures[i];
    const bool waits = picture.kind == MpegPicture::Kind::reference && !headers.low_delay;
    if (waits) output(std::exchange(waiting, i), picture.restarts ? -1 : i);
    if (picture.restarts) {
      starts.push_back({.packet = i, .frame = std::ssize(record.pictures), .restarts = true});
    }
    if (!waits && picture.kind != MpegPicture::Kind::none) output(i, i);
  }
  output(waiting, -1);
  return starts;
}

/// Makes each packet the bytes that the decoder works on in its turn. Returns false if those differ
/// from what the demuxer gives, and cannot be read without it.
bool unpack(std::span<Packet> packets, std::span<const MpegPicture> pictures, bool direct) {
  for (std::size_t i = packets.size(); i-- > 0;) {
    const MpegPicture& picture = pictures[i];
    if (!direct && (picture.held || picture.size != packets[i].size)) return false;
    packets[i].position = packets[picture.held ? i - 1 : i].position + picture.offset;
    packets[i].size = picture.size;
  }
  return true;
}

/// What a decoder outputs last for a stream that ends with a not-coded VOP is known only of the
/// libavcodec of FFmpeg 5.
bool has_doubtful_end(const MpegHeaders& headers) {
  return LIBAVCODEC_VERSION_MAJOR != 59 && headers.low_delay &&
         headers.pictures.back().kind == MpegPicture::Kind::none;
}

}  // namespace

std::optional<Index> index_mpeg(Demuxer& demuxer, AVStream& video,
                                const std::shared_ptr<Stream>& stream, CancelToken& cancel) {
  const auto headers = mpeg_syntax(*stream) == MpegSyntax::mpeg4 ? follow_mpeg4_headers(*stream)
                                                                 : follow_mpeg2_headers(*stream);
  if (!headers) return std::nullopt;
  PacketLog log(demuxer, video, *stream);
  DecodeRecord& record = log.record;
  std::optional<std::size_t> entry;
  const auto packet = av::own(av_packet_alloc());
  while (demuxer.read(*packet)) {
    cancel.heartbeat();
    if (packet->stream_index != video.index || packet->size == 0) continue;
    if (log.add(*packet).unreadable || demuxer.take_loss() || log.changes_parameters() ||
        !headers->add(av::bytes_of(*packet))) {
      return std::nullopt;
    }
    const MpegPicture& picture = headers->pictures.back();
    if (entry && picture.kind == MpegPicture::Kind::none && log.promises_picture()) {
      return std::nullopt;
    }
    if (entry || !picture.entry) continue;
    entry = record.packets.size() - 1;
    stream->start_headers = headers->start_headers;
    if (!adopt_key_frame(*stream, *packet)) return std::nullopt;
  }
  if (demuxer.take_loss() || !entry || has_doubtful_end(*headers) || !log.hidden_losses().empty())
    return std::nullopt;
  adopt_square_pixels(*stream, video);
  if (headers->field_order != FieldOrder::progressive) stream->field_order = headers->field_order;
  stream->reorder_depth = headers->low_delay ? 0 : 1;
  stream->access = log.is_direct() ? Access::direct : Access::sequential;

  std::vector<RandomAccessPoint> starts = order_pictures(*headers, record);
  check_frame_count(stream->path, std::ssize(record.pictures));
  const TimeRules rules = settle_times(demuxer, video, *stream, record.packets);
  auto packets = log.list();
  if (record.pictures.empty() || find_lost_start(demuxer, video, record.packets, *entry, rules) ||
      !packets || !unpack(*packets, headers->pictures, log.is_direct())) {
    return std::nullopt;
  }
  Index index = log.make_index(stream, number_pictures(record, *entry, {}, rules).stamps, rules);
  index.packets = std::move(*packets);
  index.starts = std::move(starts);
  if (!log.is_direct()) add_seek_points(index, record.packets);
  return index;
}

}  // namespace reelfeed
