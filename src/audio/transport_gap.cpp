#include "audio/transport_gap.hpp"

#include <algorithm>
#include <vector>

namespace reelfeed {

// ISO/IEC 13818-1, 2.4.3.2.
bool loses_transport_packets(Demuxer& demuxer, const AVStream& stream, std::int64_t first,
                             std::int64_t last, CancelToken& cancel) {
  std::int64_t stride = 188;
  av_opt_get_int(demuxer.context().priv_data, "ts_packetsize", 0, &stride);
  if (stride < 188 || first < 0 || last <= first) return false;
  if ((last - first) % stride != 0) return true;
  const std::int64_t prefix = stride == 192 ? 4 : 0;  // M2TS has a time before each sync byte.
  std::vector<std::uint8_t> block(512 * stride);
  int counter = -1;
  for (std::int64_t at = first; at <= last; at += stride) {
    const std::int64_t offset = (at - first) % std::ssize(block);
    if (offset == 0) {
      cancel.heartbeat();
      demuxer.file().read_some(
          at, std::span(block).first(std::min(std::ssize(block), last + stride - at)));
    }
    const std::uint8_t* head = block.data() + offset + prefix;
    if (head[0] != 0x47) return true;
    if (((head[1] & 31) << 8 | head[2]) != stream.id) continue;
    const int next = head[3] & 15;
    const bool announced = head[3] & 32 && head[4] > 0 && head[5] & 128;
    // Where two recordings are joined, the counter starts anew with a PES packet.
    const bool restarts = at == last && next == 0;
    if (counter >= 0 && ((next - counter) & 15) > 1 && !announced && !restarts) return true;
    counter = next;
  }
  return false;
}

}  // namespace reelfeed
