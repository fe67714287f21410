#include "sink/frame_messages.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "media/bitstream.hpp"
#include "media/mpeg_units.hpp"
#include "media/packet_reader.hpp"
#include "media/sei.hpp"

namespace reelfeed {
namespace {

using MessageBytes = std::vector<std::uint8_t>;

/// ATSC A/53 part 4. In MPEG-2, the user data lacks the first three bytes.
constexpr std::string_view kCaptionsStart("\xB5\0\x31GA94\3", 8);
constexpr std::size_t kProviderBytes = 3;
/// SMPTE ST 2094-40.
constexpr std::string_view kHdr10PlusStart("\xB5\0\x3C\0\1\4", 6);

bool begins_with(Bytes bytes, std::string_view start) {
  return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size())
      .starts_with(start);
}

bool is_slice(int first_byte, AVCodecID codec) {
  if (codec == AV_CODEC_ID_H264) return (first_byte & 31) >= 1 && (first_byte & 31) <= 5;
  if (codec == AV_CODEC_ID_HEVC) return first_byte < 64;
  return first_byte >= 1 && first_byte <= mpeg2::kLastSlice;
}

/// A DVD has the captions of a whole GOP before its first picture: six bytes for each frame.
void add_dvd_captions(Bytes data, std::vector<MessageBytes>& messages) {
  const bool odd_first = (data[4] & 128) != 0;
  for (data = data.subspan(5); data.size() >= 6 && data[0] >= 0xFE; data = data.subspan(6)) {
    const auto kind = [](bool first_field) -> std::uint8_t { return first_field ? 0xFC : 0xFD; };
    MessageBytes& message = messages.emplace_back(kCaptionsStart.begin(), kCaptionsStart.end());
    message.insert(message.end(), {0x42, 0xFF, kind(data[0] == 0xFF && odd_first), data[1], data[2],
                                   kind(data[3] == 0xFF && !odd_first), data[4], data[5], 0xFF});
  }
}

std::vector<MessageBytes> messages_in(Bytes packet, const Bitstream& bitstream) {
  std::vector<MessageBytes> messages;
  if (!bitstream.reorders()) {
    for (StartCodes codes(packet); codes; codes.next()) {
      if (codes.code() != mpeg2::kUserData) continue;
      const Bytes data = codes.unit().subspan(4);
      if (data.size() > 5 && begins_with(data, "CC\1\xF8")) add_dvd_captions(data, messages);
      MessageBytes& message =
          messages.emplace_back(kCaptionsStart.begin(), kCaptionsStart.begin() + kProviderBytes);
      message.insert(message.end(), data.begin(), data.end());
    }
    return messages;
  }
  const bool h264 = bitstream.codec() == Bitstream::Codec::h264;
  while (!packet.empty()) {
    const Bytes unit = take_unit(packet, bitstream.length_bytes());
    if (unit.size() < 3 || (h264 ? (unit[0] & 31) != 6 : unit[0] >> 1 != 39)) continue;
    for (MessageBytes& message : read_sei(unit.subspan(h264 ? 1 : 2)).registered)
      messages.push_back(std::move(message));
  }
  return messages;
}

/// Appends an SEI NAL unit or MPEG-2's user data. `temporal_id` is the second byte of an HEVC
/// slice.
void append_message(const MessageBytes& message, AVCodecID codec, std::uint8_t temporal_id,
                    MessageBytes& out) {
  out.insert(out.end(), {0, 0, 1});
  if (codec == AV_CODEC_ID_MPEG2VIDEO) {
    out.push_back(mpeg2::kUserData);
    out.insert(out.end(), message.begin() + kProviderBytes, message.end());
    return;
  }
  if (codec == AV_CODEC_ID_H264) {
    out.push_back(6);
  } else {
    out.insert(out.end(), {39 << 1, temporal_id});
  }
  out.push_back(4);
  out.insert(out.end(), message.size() / 255, 255);
  out.push_back(message.size() % 255);
  for (const std::uint8_t byte : message) {
    if (byte <= 3 && out.end()[-1] == 0 && out.end()[-2] == 0) out.push_back(3);
    out.push_back(byte);
  }
  out.push_back(128);
}

}  // namespace

FrameMessages::FrameMessages(const JoinPlan& plan, AVCodecID codec, CancelToken& cancel)
    : plan_(plan), codec_(codec) {
  if (plan.frames.empty() || plan.index->packets.empty()) return;
  const Index& index = *plan.index;
  if (!Bitstream(*index.stream).reorders() && mpeg_syntax(*index.stream) != MpegSyntax::mpeg2)
    return;
  const auto gop_of = [&](std::int64_t frame) -> std::size_t {
    return std::ranges::upper_bound(index.starts, frame, {}, &RandomAccessPoint::frame) -
           index.starts.begin() - 1;
  };
  const std::size_t first = gop_of(plan.frames.front());
  const std::size_t last = gop_of(plan.frames.back());
  // Few videos have any, and those have them in nearly every frame.
  const auto can_seek_to = [&](std::size_t gop) {
    return index.stream->access != Access::sequential || gop == 0 ||
           index.starts[gop].seek_to != RandomAccessPoint::kNoSeek;
  };
  if (can_seek_to(first) && can_seek_to(last)) {
    constexpr std::size_t kMostProbes = 32;
    for (std::size_t gop = first; gop <= last; gop += 1 + (last - first) / kMostProbes) {
      if (can_seek_to(gop)) read(gop, 4, cancel);
    }
    if (captions_.empty() && hdr10_plus_.empty()) return;
    captions_.clear();
  }
  std::int64_t end = index.starts[last].packet;
  while (end < std::ssize(index.packets) && index.packets[end].frame <= plan.frames.back() + 64)
    ++end;
  read(first, end - index.starts[first].packet, cancel);

  const bool has_sei = codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC;
  if (!captions_.empty() && !has_sei && codec != AV_CODEC_ID_MPEG2VIDEO) {
    losses_.emplace_back("closed captions are left out, as only H.264, HEVC and MPEG-2 keep them");
    captions_.clear();
  }
  const bool is_pq = plan.settings.format.colour.transfer == Colour::kPq;
  if (is_pq && has_sei && plan.keeps_colours) return;
  if (is_pq && !hdr10_plus_.empty()) {
    losses_.emplace_back(
        "HDR10+ metadata is left out, as only H.264 and HEVC with unchanged colours keep it");
  }
  hdr10_plus_.clear();
}

void FrameMessages::read(std::size_t gop, std::int64_t packets, CancelToken& cancel) {
  const Index& index = *plan_.index;
  const RandomAccessPoint& start = index.starts[gop];
  const auto first = index.packets.begin() + start.packet;
  const Span span{
      index.stream, start.packet, {first, first + std::min(packets, index.packets.end() - first)},
      {},           {},           {start}};
  const Bitstream bitstream(*index.stream);
  PacketReader reader(span, Skip::nothing);
  while (const AVPacket* packet = reader.next()) {
    cancel.heartbeat();
    std::int64_t frame = span.packets[packet->pts].frame;
    if (frame < 0 && index.stream->split_fields && packet->pts > 0)
      frame = span.packets[packet->pts - 1].frame;
    if (frame < 0) continue;
    for (Message& message : messages_in(av::bytes_of(*packet), bitstream)) {
      if (begins_with(message, kCaptionsStart)) {
        captions_.emplace(frame, std::move(message));
      } else if (begins_with(message, kHdr10PlusStart)) {
        hdr10_plus_[frame] = std::move(message);
      }
    }
  }
}

void FrameMessages::insert(std::int64_t frame, AVPacket& packet) const {
  if (captions_.empty() && hdr10_plus_.empty()) return;
  const Bytes content = av::bytes_of(packet);
  StartCodes slice(content);
  while (slice && !is_slice(slice.code(), codec_)) slice.next();
  if (!slice || slice.rest().empty()) return;
  const Bytes before = content.first(slice.offset());
  MessageBytes out(before.begin(), before.end());
  const auto append = [&](const Message& message) {
    append_message(message, codec_, slice.rest()[0], out);
  };

  // Captions are a stream of commands, so those of dropped frames are kept, and none is repeated.
  const std::int64_t source = plan_.frames[frame];
  const std::int64_t next =
      frame + 1 < std::ssize(plan_.frames) ? plan_.frames[frame + 1] : source + 1;
  for (auto at = captions_.lower_bound(source); at != captions_.end() && at->first < next; ++at)
    append(at->second);
  // HDR10+ metadata holds until the next.
  if (auto after = hdr10_plus_.upper_bound(source); after != hdr10_plus_.begin())
    append((--after)->second);

  out.insert(out.end(), content.begin() + std::ssize(before), content.end());
  if (av_grow_packet(&packet, static_cast<int>(out.size() - content.size())) < 0)
    throw std::bad_alloc();
  std::ranges::copy(out, packet.data);
}

}  // namespace reelfeed
