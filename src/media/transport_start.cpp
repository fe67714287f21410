#include "media/transport_start.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace reelfeed {
namespace {

constexpr std::int64_t kTransportBytes = 188;
constexpr std::uint8_t kTransportSync = 0x47;

/// Whether the payload begins as a PES packet must, or is scrambled.
bool begins_with_start_code(Bytes packet) {
  const std::size_t at = packet[3] & 32 ? 5 + packet[4] : 4;
  if (packet[3] & 0xC0 || at + 3 > packet.size()) return true;
  return packet[at] == 0 && packet[at + 1] == 0 && packet[at + 2] == 1;
}

// ISO/IEC 13818-1, 2.4.3.
class TransportWatch {
 public:
  TransportWatch(int pid, std::int64_t first) : pid_(pid), first_(first) {}

  void add(Bytes packet, std::int64_t position) {
    if (packet[0] != kTransportSync) {
      // The file may begin with other bytes, one of which may look like a sync byte.
      if (synced_ < 2) synced_ = 0;
      start_.broken |= synced_ >= 2;
      broken_before_ |= start_.broken && position < first_;
      return;
    }
    ++synced_;
    if (((packet[1] & 31) << 8 | packet[2]) != pid_ || !(packet[3] & 16)) return;
    const bool adapted = packet[3] & 32;
    const int flags = adapted && packet[4] > 0 ? packet[5] : 0;
    const int last = std::exchange(counter_, packet[3] & 15);
    start_.broken |= last >= 0 && ((counter_ - last) & 15) > 1 && !(flags & 128);
    const bool begins_unit = packet[1] & 64;
    const bool random_access = begins_unit && flags & 64;
    if (position >= first_) {
      if (random_access && !start_.random_access) start_.random_access = position;
    } else if (begins_unit) {
      ++passed_units_;
      passed_key_ |= random_access;
      broken_before_ |= !begins_with_start_code(packet);
    }
    // The rest of a unit whose beginning lay among the destroyed packets.
    if (last < 0 && !begins_unit && start_.broken) ++passed_units_;
  }

  /// `inside_gop`: the first packet found is no key frame.
  TransportStart finish(bool inside_gop) {
    if (passed_key_ || broken_before_)
      start_.lost_units = std::max(passed_units_, inside_gop ? 1 : 0);
    return start_;
  }

 private:
  int pid_;
  std::int64_t first_;
  TransportStart start_;
  std::int64_t synced_ = 0;
  int counter_ = -1;
  int passed_units_ = 0;
  bool passed_key_ = false;
  bool broken_before_ = false;
};

}  // namespace

TransportStart read_transport_start(const ByteSource& file, std::int64_t stride, int pid,
                                    std::int64_t first, std::int64_t end) {
  constexpr std::int64_t kPacketsAtOnce = 256;
  if (first < 0 || stride < kTransportBytes) return {};
  end = std::max(end, first);
  std::array<std::uint8_t, 5> head{};
  file.read_some(first, head);
  // M2TS has four bytes before the sync byte.
  const std::int64_t prefix = stride == kTransportBytes + 4 && head[4] == kTransportSync ? 4 : 0;

  TransportWatch watch(pid, first);
  std::vector<std::uint8_t> block;
  for (std::int64_t at = first % stride; at < end; at += kPacketsAtOnce * stride) {
    const std::int64_t count = std::min(kPacketsAtOnce, (end - at + stride - 1) / stride);
    block.assign(count * stride, 0);
    file.read_some(at + prefix, block);
    for (std::int64_t i = 0; i < count; ++i) {
      watch.add(Bytes(block).subspan(i * stride, kTransportBytes), at + i * stride);
    }
  }
  return watch.finish(end > first);
}

}  // namespace reelfeed
