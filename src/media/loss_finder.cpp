#include "media/loss_finder.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "media/big_endian.hpp"

namespace reelfeed {
namespace {

/// Whether a transport packet starts a PES packet that has a PTS, or whose header is damaged.
bool starts_picture(Bytes packet) {
  const std::size_t payload = packet[3] & 32 ? 5 + packet[4] : 4;
  if (!(packet[1] & 64) || payload + 8 > packet.size()) return false;
  return big_endian(packet.subspan(payload, 3)) != 1 || packet[payload + 7] & 128;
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
  bool gap = avi_ && skips_index_entry(packet);
  if (transport_) {
    const std::int64_t last = std::exchange(last_position_, packet.pos);
    // The flag can be lost with the packet that had it.
    gap = skips_time(packet) && (since_flag_ >= 0 || !is_unbroken(last, packet.pos));
    if ((gap || since_flag_ > 0) && key && begins_recording(packet)) {
      gap = false;
      since_flag_ = -1;
    }
  }
  if (!gap && since_flag_ < 2) return std::nullopt;
  std::optional<Loss> loss;
  if (gap || !key_since_flag_) {
    loss = Loss{fmt::format("damaged before byte {} (packets are lost)", packet.pos),
                std::max(since_flag_ + 1, 2), key && !flagged};
  }
  since_flag_ = flagged ? 0 : -1;
  key_since_flag_ = false;
  return loss;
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

bool LossFinder::skips_time(const AVPacket& packet) {
  const std::int64_t last = std::exchange(last_time_, packet.dts);
  if (last == AV_NOPTS_VALUE || packet.dts == AV_NOPTS_VALUE) return false;
  const double step =
      (static_cast<double>(packet.dts) - static_cast<double>(last)) * av_q2d(video_.time_base);
  const double usual = std::exchange(last_step_, step);
  return usual > 0 && step > 1.75 * usual && step < av::kLongestPauseSeconds;
}

/// Whether the 188-byte packets from `first` to `last` all have their sync byte, those of the first
/// one's PID have an unbroken continuity counter, and no picture starts in between. True if they
/// are not transport packets.
bool LossFinder::is_unbroken(std::int64_t first, std::int64_t last) const {
  constexpr std::int64_t kBytes = 188;
  if (first < 0 || last <= first || last - first > 1 << 22) return true;
  std::array<std::uint8_t, 197> start{};
  file_.read_some(first, start);
  // M2TS has four bytes before each sync byte.
  const std::int64_t prefix = start[4] == 0x47 && start[196] == 0x47 && start[188] != 0x47 ? 4 : 0;
  const std::int64_t stride = kBytes + prefix;
  // Bytes are missing or extra, unless the packets have 16 more for error correction.
  if ((last - first) % stride != 0) return start[prefix] != 0x47 || (last - first) % 204 == 0;
  std::vector<std::uint8_t> bytes(last - first + kBytes);
  if (file_.read_some(first + prefix, bytes) < bytes.size() || bytes[0] != 0x47) return true;
  if (bytes[stride] != 0x47 && (bytes[192] == 0x47 || bytes[204] == 0x47)) return true;
  int count = bytes[3] & 15;
  for (std::size_t at = stride; at < bytes.size(); at += stride) {
    const Bytes head = Bytes(bytes).subspan(at);
    if (head[0] != 0x47) return false;
    if ((head[1] & 31) != (bytes[1] & 31) || head[2] != bytes[2]) continue;
    const bool announced = head[3] & 32 && head[4] > 0 && head[5] & 128;
    if (((head[3] - std::exchange(count, head[3])) & 15) > 1 && !announced) return false;
    if (at + kBytes < bytes.size() && starts_picture(head.first(kBytes))) return false;
  }
  return true;
}

bool LossFinder::begins_recording(const AVPacket& packet) const {
  std::array<std::uint8_t, 8> head{};
  if (packet.pos >= 0) file_.read_some(packet.pos, head);
  const std::size_t at = head[0] == 0x47 ? 0 : 4;  // M2TS has four bytes before the sync byte.
  return head[at] == 0x47 && (head[at + 3] & 15) == 0;
}

}  // namespace reelfeed
