#include "media/avi_times.hpp"

#include <algorithm>
#include <vector>

#include "media/numbering.hpp"

namespace reelfeed {
namespace {

void take_times_from_avi_index(AVStream& video, std::span<PacketFacts> facts) {
  constexpr int kChunkHeaderBytes = 8;
  int next = 0;
  std::int64_t shift = 0;
  for (PacketFacts& packet : facts) {
    if (!is_plausible(packet.dts)) continue;
    const std::int64_t chunk = packet.position - kChunkHeaderBytes;
    const AVIndexEntry* entry = nullptr;
    while ((entry = avformat_index_get_entry(&video, next)) && entry->pos < chunk) ++next;
    if (entry && entry->pos == chunk) shift = std::max(shift, entry->timestamp - packet.dts);
    packet.dts += shift;
    if (is_plausible(packet.pts)) packet.pts += shift;
  }
}

}  // namespace

std::int64_t settle_avi_times(AVStream& video, const Stream& stream, std::span<PacketFacts> facts) {
  if (!stream.flaw.empty()) take_times_from_avi_index(video, facts);
  std::vector<std::int64_t> steps;
  std::int64_t last = kNoTime;
  for (const PacketFacts& packet : facts) {
    if (packet.second_field || !is_plausible(packet.dts)) continue;
    if (last != kNoTime) steps.push_back(packet.dts - last);
    last = packet.dts;
  }
  // A lone frame lasts for all the chunks that the header counts.
  if (steps.empty()) steps.push_back(is_plausible(video.nb_frames) ? video.nb_frames : 1);
  const auto median = steps.begin() + (std::ssize(steps) - 1) / 2;
  std::ranges::nth_element(steps, median);
  const std::int64_t step = std::max<std::int64_t>(*median, 1);
  for (PacketFacts& packet : facts) packet.duration = step;
  return step;
}

}  // namespace reelfeed
