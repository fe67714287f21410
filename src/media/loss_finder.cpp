#include "media/loss_finder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "media/big_endian.hpp"
#include "media/mpeg_units.hpp"

namespace reelfeed {
namespace {

constexpr std::int64_t kTsBytes = 188;
constexpr std::int64_t kMostSearchedBytes = 4 << 20;

bool is_pause(double step, double usual) {
  return usual > 0 && step > 1.75 * usual && step < av::kLongestPauseSeconds;
}

/// A transport packet may be sent twice, with the same counter and payload but another PCR.
bool has_new_payload(Bytes packet, Bytes before) {
  constexpr std::size_t kEndOfPcr = 12;
  return (packet[3] & before[3] & 16) != 0 &&
         !std::ranges::equal(packet.subspan(kEndOfPcr), before.subspan(kEndOfPcr));
}

/// The first bytes of the PES packet that starts in this transport packet, or none.
Bytes pes_header(Bytes packet) {
  constexpr std::size_t kFixedBytes = 8;
  const std::size_t payload = packet[3] & 32 ? 5 + packet[4] : 4;
  const bool clear = (packet[3] & 0xD0) == 16;  // It has a payload, which is not scrambled.
  if (!(packet[1] & 64) || !clear || payload + kFixedBytes > packet.size()) return {};
  return packet.subspan(payload, kFixedBytes);
}

}  // namespace

// A transport stream flags lost packets, but also the place where two streams were joined. There,
// a key frame follows at once, and either the clock or the continuity counter starts anew. The
// parser may put the flag one packet early.
std::optional<Loss> LossFinder::check(const AVPacket& packet) {
  const bool key = packet.flags & AV_PKT_FLAG_KEY;
  const bool flagged = packet.flags & AV_PKT_FLAG_CORRUPT;
  if (since_flag_ >= 0) {
    ++since_flag_;
    key_since_flag_ |= key;
  } else if (flagged) {
    since_flag_ = 0;
    key_since_flag_ = false;
  }
  int suspects = avi_ && skips_index_entry(packet) ? 2 : 0;
  if (transport_) suspects = follow_transport(packet);
  const bool gap = suspects > 0;
  if (!gap && since_flag_ < 2) return std::nullopt;
  std::optional<Loss> loss;
  if (gap || !key_since_flag_) {
    loss = Loss{fmt::format("damaged before byte {} (packets are lost)", packet.pos),
                std::max({since_flag_ + 1, suspects, 2}), key && !flagged};
  }
  since_flag_ = flagged ? 0 : -1;
  key_since_flag_ = false;
  return loss;
}

// The flag does not tell, as a recording that ends inside a PES packet has it too.
std::optional<Loss> LossFinder::finish() const {
  if (!transport_ || key_since_flag_ ||
      find_break(last_position_, file_.size()) != Break::certain) {
    return std::nullopt;
  }
  return Loss{fmt::format("damaged after byte {} (packets are lost)", last_position_), suspects()};
}

bool LossFinder::skips_index_entry(const AVPacket& packet) {
  constexpr int kChunkHeaderBytes = 8;
  const AVIndexEntry* entry = nullptr;
  bool skipped = false;
  while ((entry = avformat_index_get_entry(&video_, entry_)) &&
         entry->pos < packet.pos - kChunkHeaderBytes) {
    skipped |= entry->size > 0;
    ++entry_;
  }
  // Some writers get the index wrong, so it counts only between two packets that it has right.
  const bool listed = entry && entry->pos == packet.pos - kChunkHeaderBytes;
  if (listed) ++entry_;
  return std::exchange(follows_index_, listed) && listed && skipped;
}

/// Returns Loss::suspects if the times or the transport packets show a gap, and else 0.
int LossFinder::follow_transport(const AVPacket& packet) {
  const bool key = packet.flags & AV_PKT_FLAG_KEY;
  const std::int64_t number = packets_++;
  const std::int64_t last = std::exchange(last_position_, packet.pos);
  const double before = last_step_;
  const double step = time_step(packet);
  int suspects = 0;
  if (is_pause(step, before)) {
    if (!key) after_pause_ = number;
    // The flag can be lost with the packet that had it.
    if (since_flag_ >= 0 || find_break(last, packet.pos) != Break::none) suspects = 2;
  }
  // The parser drops the first packet's flag, and only the second step tells if the first is long.
  if (number == 1) {
    first_break_ = find_break(last, packet.pos);
    if (!key && first_break_ == Break::certain) suspects = 2;
    if (suspects > 0 || (key && begins_recording(last, packet.pos))) first_break_ = Break::none;
  } else if (number == 2 && is_pause(before, step)) {
    after_pause_ = 1;
    if (first_break_ != Break::none) suspects = 3;
  }
  // The counter does not show the loss of 16 packets, or of a multiple of that.
  if (skips_temporal_reference(packet)) after_skip_ = number;
  if (std::min(after_pause_, after_skip_) >= number - 1) {
    suspects = std::max(suspects, static_cast<int>(number - after_pause_) + 2);
  }
  if (suspects > 0) after_pause_ = -2;
  if ((suspects == 2 || since_flag_ > 0) && key && begins_recording(last, packet.pos)) {
    since_flag_ = -1;
    if (suspects == 2) return 0;
  }
  return suspects;
}

/// The seconds since the last packet's DTS, or 0 if either has none.
double LossFinder::time_step(const AVPacket& packet) {
  const std::int64_t last = std::exchange(last_time_, packet.dts);
  if (last == AV_NOPTS_VALUE || packet.dts == AV_NOPTS_VALUE) return 0;
  return last_step_ = (static_cast<double>(packet.dts) - static_cast<double>(last)) *
                      av_q2d(video_.time_base);
}

/// Whether the MPEG-1 or MPEG-2 picture that a decoder outputs at this packet does not follow the
/// one before. Editing leaves such gaps beside key frames, and a low-delay encoder anywhere.
bool LossFinder::skips_temporal_reference(const AVPacket& packet) {
  constexpr int kBidirectional = 3;
  constexpr int kTemporalReferences = 1024;
  const AVCodecParameters& codec = *video_.codecpar;
  if (codec.video_delay == 0 ||
      (codec.codec_id != AV_CODEC_ID_MPEG1VIDEO && codec.codec_id != AV_CODEC_ID_MPEG2VIDEO)) {
    return false;
  }
  StartCodes codes(av::bytes_of(packet));
  while (codes && codes.code() != mpeg2::kPicture) codes.next();
  if (!codes || codes.rest().size() < 2) return false;
  const auto header = static_cast<int>(big_endian(codes.rest().first(2)));
  int shown = header >> 6;
  bool beside_key = false;
  if ((header >> 3 & 7) != kBidirectional) {
    const bool key = packet.flags & AV_PKT_FLAG_KEY;
    beside_key = std::exchange(holds_key_, key) || key;
    std::swap(shown, last_reference_);
  }
  const int due = (std::exchange(last_shown_, shown) + 1) % kTemporalReferences;
  return shown > 0 && shown != due && !beside_key;
}

/// Looks at the packets from the one at `first` to the one at `last`. It finds nothing if they are
/// not transport packets of 188 bytes.
LossFinder::Break LossFinder::find_break(std::int64_t first, std::int64_t last) const {
  if (first < 0 || last <= first || last - first > kMostSearchedBytes) return Break::none;
  std::array<std::uint8_t, 205> start{};
  file_.read_some(first, start);
  // M2TS has four bytes before each sync byte.
  const std::int64_t prefix = start[4] == 0x47 && start[196] == 0x47 && start[188] != 0x47 ? 4 : 0;
  const std::int64_t stride = kTsBytes + prefix;
  const bool aligned = (last - first) % stride == 0;
  // Packets may have 16 more bytes for error correction.
  if (start[prefix] != 0x47 || (!aligned && (last - first) % 204 == 0) ||
      (aligned && start[prefix + stride] != 0x47 && (start[192] == 0x47 || start[204] == 0x47))) {
    return Break::none;
  }
  std::vector<std::uint8_t> bytes(last - first + kTsBytes);
  bytes.resize(file_.read_some(first + prefix, bytes));
  Break found = aligned ? Break::none : Break::possible;
  std::int64_t before = 0;
  for (std::int64_t at = stride; at + kTsBytes <= std::ssize(bytes); at += stride) {
    const Bytes head = Bytes(bytes).subspan(at, kTsBytes);
    if (head[0] != 0x47) found = Break::possible;
    if (head[0] != 0x47 || (head[1] & 31) != (bytes[1] & 31) || head[2] != bytes[2]) continue;
    const Bytes previous = Bytes(bytes).subspan(std::exchange(before, at), kTsBytes);
    const bool announced = head[3] & 32 && head[4] > 0 && head[5] & 128;
    const int count = (head[3] - previous[3]) & 15;
    if (!announced && (count > 1 || (count == 0 && has_new_payload(head, previous)))) {
      return Break::certain;
    }
    const Bytes header = at < last - first ? pes_header(head) : Bytes();
    if (header.empty()) continue;
    if (big_endian(header.first(3)) != 1) return Break::certain;
    if (header[7] & 128) found = Break::possible;  // It has a PTS.
  }
  return found;
}

/// Whether the counter is 0 at `position`. So is every sixteenth, so that does not count if the
/// PAT's counter runs on since the packet at `before`.
bool LossFinder::begins_recording(std::int64_t before, std::int64_t position) const {
  std::array<std::uint8_t, 8> head{};
  if (position >= 0) file_.read_some(position, head);
  const std::int64_t prefix = head[0] == 0x47 ? 0 : 4;  // M2TS has four bytes before the sync byte.
  if (head[prefix] != 0x47 || (head[prefix + 3] & 15) != 0) return false;
  if (before < 0 || position <= before) return true;
  std::vector<std::uint8_t> bytes(std::min(position - before, kMostSearchedBytes));
  file_.read_some(position - std::ssize(bytes), bytes);
  bool runs_on = false;
  for (std::int64_t at = std::ssize(bytes) - kTsBytes; at >= 0; at -= kTsBytes + prefix) {
    if ((big_endian(Bytes(bytes).subspan(at, 3)) & 0xFF1FFF) != 0x470000) continue;
    if ((bytes[at + 3] & 15) == 0) return true;
    runs_on = true;
  }
  return !runs_on;
}

}  // namespace reelfeed
