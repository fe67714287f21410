#include "media/numbering.hpp"

#include <algorithm>

namespace reelfeed {
namespace {

/// A picture's position in display order: the number of POC resets before it, then its POC.
using Place = std::pair<std::int64_t, std::int64_t>;

/// No codec holds back more pictures.
constexpr std::size_t kMostReordering = 16;

std::vector<Place> places_of(std::span<const PacketFacts> facts) {
  std::vector<Place> places;
  places.reserve(facts.size());
  std::int64_t resets = 0;
  for (const PacketFacts& packet : facts) {
    if (packet.resets_order) ++resets;
    places.emplace_back(resets, packet.order);
  }
  return places;
}

/// The shown packets, in display order.
std::vector<std::int32_t> display_order(std::span<const PacketFacts> facts,
                                        std::span<const Place> places) {
  std::vector<std::int32_t> shown;
  shown.reserve(facts.size());
  bool nearly_sorted = true;
  for (std::int32_t i = 0; i < std::ssize(facts); ++i) {
    if (!facts[i].shown) continue;
    std::size_t k = shown.size();
    shown.push_back(i);
    for (; nearly_sorted && k > 0 && places[i] < places[shown[k - 1]]; --k) {
      shown[k] = shown[k - 1];
      nearly_sorted = shown.size() - k <= 2 * kMostReordering;
    }
    shown[k] = i;
  }
  if (!nearly_sorted) std::ranges::sort(shown, {}, [&](std::int32_t i) { return places[i]; });
  return shown;
}

std::size_t count_steps_back(std::span<const std::int64_t> stamps) {
  std::size_t count = 0;
  for (std::size_t i = 1; i < stamps.size(); ++i) {
    if (stamps[i] == kNoTime || stamps[i] < stamps[i - 1]) ++count;
  }
  return count;
}

}  // namespace

int measure_reordering(std::span<const PacketFacts> facts) {
  std::size_t depth = 0;
  std::vector<std::int64_t> highest(facts.size());  // Since the last reset.
  for (std::size_t i = 0; i < facts.size(); ++i) {
    const bool first = i == 0 || facts[i].resets_order;
    highest[i] = first ? facts[i].order : std::max(highest[i - 1], facts[i].order);
    std::size_t later = 0;
    for (std::size_t k = i; k > 0 && i - k < 2 * kMostReordering && !facts[k].resets_order &&
                            highest[k - 1] > facts[i].order;
         --k) {
      if (!facts[k - 1].second_field && facts[k - 1].order > facts[i].order) ++later;
    }
    depth = std::max(depth, later);
  }
  return static_cast<int>(std::min(depth, kMostReordering));
}

std::optional<Numbering> number_frames(std::span<const PacketFacts> facts) {
  const std::vector<Place> places = places_of(facts);
  const std::vector<std::int32_t> shown = display_order(facts, places);
  const auto place_of = [&](std::int32_t packet) { return places[packet]; };
  if (std::ranges::adjacent_find(shown, {}, place_of) != shown.end()) return std::nullopt;

  Numbering result{std::vector<Packet>(facts.size()), {}, measure_reordering(facts)};
  for (std::int32_t n = 0; n < std::ssize(shown); ++n) result.packets[shown[n]].frame = n;
  const Place* entry = nullptr;
  std::int64_t highest = -1;
  std::int64_t cut = -1;  // The first frame after the latest cut.
  for (std::size_t i = 0; i < facts.size(); ++i) {
    Packet& packet = result.packets[i];
    packet.position = facts[i].position;
    packet.size = facts[i].size;
    if (facts[i].entry != Entry::none) {
      entry = &places[i];
      // The leading pictures of a closed GOP can be decoded from its key frame, but also from any
      // earlier random access point, so only the first one has to include them.
      const bool claims = result.starts.empty() && facts[i].entry == Entry::closed;
      const Place first = claims ? Place{entry->first, INT64_MIN} : *entry;
      const std::int64_t frame =
          facts[i].shown && !claims
              ? packet.frame
              : std::ranges::lower_bound(shown, first, {}, place_of) - shown.begin();
      if (facts[i].follows_cut) cut = frame;
      result.starts.push_back(
          {.packet = static_cast<std::int64_t>(i), .frame = frame, .restarts = frame == cut});
      if (highest >= frame) return std::nullopt;
    }
    if (facts[i].shown) {
      highest = std::max<std::int64_t>(highest, packet.frame);
    } else {
      packet.frame = !entry || places[i] < *entry ? Packet::kUndecodable : Packet::kHidden;
    }
  }
  if (result.starts.empty() || result.starts[0].frame != 0 ||
      !std::ranges::is_sorted(result.starts, {}, &RandomAccessPoint::frame)) {
    return std::nullopt;
  }
  return result;
}

Timeline frame_times(std::span<const PacketFacts> facts, std::span<const Packet> packets,
                     TimeRules rules) {
  const auto count = std::ranges::count_if(packets, [](const Packet& p) { return p.frame >= 0; });
  std::vector<std::int64_t> by_display;
  by_display.reserve(count + 1);  // With the end of the last frame.
  by_display.resize(count);
  std::vector<std::int64_t> by_decoding;
  by_decoding.reserve(count);
  std::int64_t last_duration = 0;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    if (packets[i].frame < 0) continue;
    by_display[packets[i].frame] = facts[i].pts;
    by_decoding.push_back(facts[i].dts != kNoTime ? facts[i].dts : facts[i].pts);
    if (packets[i].frame == count - 1) last_duration = facts[i].duration;
  }
  // AVI has only the DTS. The n-th frame shown then takes that of the n-th decoded.
  const std::size_t steps_back = count_steps_back(by_display);
  const bool usable = steps_back == 0 || steps_back <= count_steps_back(by_decoding);
  return repair_times(std::move(usable ? by_display : by_decoding), last_duration, rules);
}

Timeline repair_times(std::vector<std::int64_t> stamps, std::int64_t last_duration,
                      TimeRules rules) {
  if (stamps.empty()) return {{0}, {}};
  std::vector<Jump> jumps;
  std::int64_t step = std::max<std::int64_t>(rules.nominal_step, 1);
  std::int64_t shift = 0;
  const auto known = std::ranges::find_if(stamps, is_plausible);
  stamps[0] = known == stamps.end() ? 0 : *known - (known - stamps.begin()) * step;
  for (std::size_t i = 1; i < stamps.size(); ++i) {
    const std::int64_t expected = stamps[i - 1] + step;
    if (!is_plausible(stamps[i]) || !is_plausible(shift)) {
      stamps[i] = expected;
      continue;
    }
    if (const auto gap = stamps[i] + shift - stamps[i - 1]; gap < 0 || gap > rules.longest_step) {
      shift = expected - stamps[i];
      jumps.push_back({stamps[i], shift});
    }
    stamps[i] += shift;
    if (i + 1 == stamps.size() && stamps[i] > stamps[i - 1]) step = stamps[i] - stamps[i - 1];
  }
  if (const std::int64_t rest = stamps[0] + rules.length - stamps.back(); rest > 0)
    last_duration = rest;
  const bool stated = last_duration > 0 && is_plausible(last_duration);
  stamps.push_back(stamps.back() + (stated ? last_duration : step));
  return {std::move(stamps), std::move(jumps)};
}

}  // namespace reelfeed
