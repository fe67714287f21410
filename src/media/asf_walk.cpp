// The syntax is that of the Advanced Systems Format specification, sections 3.2, 5.1 and 5.2.
#include "media/asf_walk.hpp"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace reelfeed {
namespace {

/// The first four bytes of the objects' GUIDs.
constexpr std::uint32_t kAsfFileProperties = 0x8CABDCA1;
constexpr std::uint32_t kAsfData = 0x75B22636;
/// The error correction data with which writers begin a packet.
constexpr std::string_view kAsfPacketStart("\x82\0\0", 3);

/// Takes little-endian fields off a packet.
struct AsfFields {
  /// The lowest two bits of `type` say whether it has 0, 1, 2 or 4 bytes.
  std::uint32_t take(std::uint32_t type) {
    std::uint32_t value = 0;
    const Bytes bytes = take_bytes((type & 3) == 3 ? 4 : type & 3);
    for (std::size_t i = 0; i < bytes.size(); ++i) value |= std::uint32_t{bytes[i]} << 8 * i;
    return value;
  }

  Bytes take_bytes(std::size_t count) {
    overrun |= count > rest.size();
    const Bytes taken = rest.first(std::min(count, rest.size()));
    rest = rest.subspan(taken.size());
    return taken;
  }

  Bytes rest;
  bool overrun = false;
};

}  // namespace

AsfWalk::AsfWalk(const ByteSource& file, int stream) : file_(file), stream_(stream) {
  constexpr std::int64_t kHeaderBytes = 30;
  constexpr std::int64_t kDataHeaderBytes = 50;
  constexpr std::uint32_t kLargestPacket = 1 << 20;
  bool is_broadcast = false;
  std::array<std::uint8_t, 104> object{};
  for (at_ = kHeaderBytes; file_.read_some(at_, object) == object.size();) {
    const auto size = static_cast<std::int64_t>(AV_RL64(&object[16]) & INT64_MAX >> 8);
    if (AV_RL32(object.data()) == kAsfData && !packet_.empty()) {
      if (!is_broadcast && size > kDataHeaderBytes) stated_end_ = at_ + size;
      end_ = stated_end_ > 0 ? std::min(stated_end_, file_.size()) : file_.size();
      at_ += kDataHeaderBytes;
      return;
    }
    const std::uint32_t packet_bytes = AV_RL32(&object[92]);
    if (AV_RL32(object.data()) == kAsfFileProperties && packet_bytes == AV_RL32(&object[96]) &&
        packet_bytes <= kLargestPacket) {
      is_broadcast = (object[88] & 1) != 0;
      stated_size_ = static_cast<std::int64_t>(AV_RL64(&object[40]) & INT64_MAX);
      packet_.resize(packet_bytes);
    }
    if (size < 24) return;
    at_ += size;
  }
}

bool AsfWalk::loses_frames_before(std::int64_t position) {
  // To the frames in the packet after damage, libavformat gives the position of the damage.
  while ((at_ <= position || broken_) && at_ < end_) step();
  if (std::exchange(lost_, false)) doubtful_end_ = at_;
  return position >= 0 && position < doubtful_end_;
}

std::optional<std::string> AsfWalk::finish() {
  const std::int64_t from = at_;
  while (at_ < end_) step();
  if (lost_) return damaged_after(from);
  if (stated_end_ == 0) return std::nullopt;  // A recording may stop anywhere, and has junk there.
  // Bytes that are missing in the middle have been reported.
  if (stated_end_ > file_.size() && !has_lost_) return cut_short(file_.size(), stated_end_);
  if (filled_ != size_ || (broken_ && !has_lost_)) return damaged_after(from);
  return std::nullopt;
}

void AsfWalk::step() {
  const Bytes packet = Bytes(packet_).first(file_.read_some(at_, packet_));
  if (packet.size() == packet_.size() && read_payloads(packet)) {
    at_ += std::ssize(packet);
    return;
  }
  broken_ = true;
  at_ = find(file_, at_ + 1, kAsfPacketStart);
}

/// Returns false if the packet is not valid.
bool AsfWalk::read_payloads(Bytes packet) {
  constexpr std::uint32_t kByte = 1;
  constexpr std::uint32_t kWord = 2;
  constexpr std::uint32_t kDoubleWord = 3;
  AsfFields in{packet};
  if (packet[0] & 128) in.take_bytes(1 + (packet[0] & 15));
  const std::uint32_t flags = in.take(kByte);
  const std::uint32_t types = in.take(kByte);
  const std::size_t stated = in.take(flags >> 5);
  in.take(flags >> 1);
  const std::size_t padding = in.take(flags >> 3) + (stated > 0 ? packet.size() - stated : 0);
  in.take(kDoubleWord);
  in.take(kWord);
  const bool several = (flags & 1) != 0;
  const std::uint32_t payloads = several ? in.take(kByte) : 1;
  if (in.overrun || types >> 6 != kByte || stated > packet.size() || padding > in.rest.size())
    return false;
  for (std::uint32_t i = 0; i < (payloads & 63); ++i) {
    const std::uint32_t stream = in.take(kByte) & 127;
    const std::uint32_t frame = in.take(types >> 4);
    const std::uint32_t offset = in.take(types >> 2);
    const Bytes replicated = in.take_bytes(in.take(types));
    AsfFields data{in.take_bytes(several ? in.take(payloads >> 6) : in.rest.size() - padding)};
    if (in.overrun || stream == 0) return false;
    if (stream != stream_) continue;
    if (replicated.size() >= 8) {
      follow(frame, 1, offset, std::ssize(data.rest), AV_RL32(replicated.data()));
      continue;
    }
    // A compressed payload holds several whole frames.
    std::uint32_t count = 0;
    for (; !data.rest.empty(); ++count) data.take_bytes(data.take(kByte));
    follow(frame, count, 0, 0, 0);
  }
  return true;
}

/// Takes `length` bytes at `offset` of a frame of `size` bytes, or `count` whole frames.
void AsfWalk::follow(std::uint32_t frame, std::uint32_t count, std::int64_t offset,
                     std::int64_t length, std::int64_t size) {
  const bool begins = offset == 0 && filled_ == size_;
  const bool continues = frame_ == frame % 256 && offset == filled_ && size == size_;
  const bool skips =
      frame_ != (frame - 1) % 256 && (broken_ || (stated_end_ > 0 && stated_size_ > file_.size()));
  if (frame_ ? !continues && (!begins || skips) : broken_) has_lost_ = lost_ = true;
  frame_ = (frame + count - 1) % 256;
  // Some writers count the padding as part of a frame's last payload.
  filled_ = std::min(offset + length, size);
  size_ = size;
  broken_ = false;
}

}  // namespace reelfeed
