#include "storage/remote_packets.hpp"

#include <algorithm>

#include "io/remote.hpp"

namespace reelfeed {
namespace {

constexpr std::int64_t kPartBytes = 15 << 20;

/// Removes packets from the front, for as long as `room` lasts, and returns where they lie.
std::vector<Region> take_packets(std::span<const Packet>& packets, std::int64_t& room,
                                 std::int64_t widest_gap) {
  std::vector<Region> regions;
  std::int64_t end = -1;
  for (; !packets.empty() && room > 0; packets = packets.subspan(1)) {
    const Packet& packet = packets.front();
    if (packet.position < 0 || packet.position > INT64_MAX / 2 || packet.size <= 0) continue;
    const std::int64_t gap = end < 0 ? 0 : packet.position - end;
    room -= packet.size + (gap > 0 && gap <= widest_gap ? gap : 0);
    end = regions.emplace_back(Region{packet.position, packet.size}).end();
  }
  return merge_regions(std::move(regions), widest_gap);
}

}  // namespace

std::vector<Region> merge_regions(std::vector<Region> regions, std::int64_t widest_gap) {
  std::ranges::sort(regions, {}, &Region::offset);
  std::vector<Region> merged;
  for (const Region region : regions) {
    if (merged.empty() || region.offset - merged.back().end() > widest_gap) {
      merged.push_back(region);
    } else {
      merged.back().size = std::max(merged.back().end(), region.end()) - merged.back().offset;
    }
  }
  return merged;
}

std::shared_ptr<Fetch> fetch_spans(std::span<const Span> spans) try {
  if (spans.empty() || spans[0].stream->access != Access::direct) return nullptr;
  std::vector<Region> regions;
  std::int64_t room = kPartBytes;
  for (const Span& span : spans) {
    std::span<const Packet> packets = span.packets;
    for (const Region region : take_packets(packets, room, PacketWindow::kUsualGapBytes)) {
      regions.push_back(region);
    }
  }
  if (regions.empty()) return nullptr;
  const Stream& stream = *spans[0].stream;
  return fetch_ahead(stream.path, stream.extent,
                     merge_regions(std::move(regions), kNeighbourGapBytes));
} catch (const std::exception&) {
  return nullptr;
}

void PacketWindow::advance(const ByteSource& file, std::span<const Packet> packets,
                           std::size_t index) {
  while (!parts_.empty() && parts_.front().end <= index) parts_.pop_front();
  while (parts_.size() < 2) {
    auto rest = packets.subspan(parts_.empty() ? index : parts_.back().end);
    if (rest.empty()) return;
    std::int64_t room = kPartBytes;
    const std::vector<Region> regions = take_packets(rest, room, widest_gap_);
    parts_.push_back({packets.size() - rest.size(), file.will_read(regions)});
  }
}

}  // namespace reelfeed
