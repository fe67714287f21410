#include "media/losses.hpp"

#include <algorithm>
#include <cmath>

#include "media/limits.hpp"

namespace reelfeed {
namespace {

/// A longer gap is taken to be a wrong timestamp, and not lost frames.
constexpr double kMostLostFrames = 10'000;

/// Hides the pictures that may follow a lost one in display order. Returns how many.
int hide_doubtful(std::span<PacketFacts> recent, int reorder_depth) {
  std::vector<PacketFacts*> shown;
  for (PacketFacts& packet : recent) {
    if (packet.resets_order) shown.clear();
    if (packet.shown && !(packet.resets_order && packet.entry != Entry::none)) {
      shown.push_back(&packet);
    }
  }
  std::ranges::sort(shown, std::greater(), &PacketFacts::order);
  shown.resize(std::min<std::size_t>(shown.size(), reorder_depth));
  for (PacketFacts* packet : shown) packet->shown = false;
  return static_cast<int>(shown.size());
}

/// Hides the leading pictures of the key frame that `rest` starts with. Returns how many.
int hide_leading(std::span<PacketFacts> rest) {
  int count = 0;
  for (std::size_t i = 1; i < std::min(rest.size(), kReorderingReach); ++i) {
    if (rest[i].resets_order || rest[i].follows_loss) break;
    if (rest[i].order < rest[0].order && std::exchange(rest[i].shown, false)) ++count;
  }
  return count;
}

struct Pace {
  std::int64_t last = kNoTime;
  double step = 1;
};

/// The PTS of the last of these frames, and their usual duration.
Pace pace_of(std::span<const PacketFacts> recent, TimeRules rules) {
  std::vector<std::int64_t> times;
  for (const PacketFacts& packet : recent) {
    if (packet.shown && is_plausible(packet.pts)) times.push_back(packet.pts);
  }
  if (times.empty()) return {};

  // The recent packets may lack a frame or two at their start, so those are not measured.
  std::ranges::sort(times);
  const std::int64_t last = times.back();
  const std::size_t from = times.size() / 2;
  const double step =
      times.size() > 2 && last > times[from]
          ? static_cast<double>(last - times[from]) / static_cast<double>(times.size() - 1 - from)
          : static_cast<double>(std::max<std::int64_t>(rules.nominal_step, 1));
  return {last, step};
}

}  // namespace

double usual_step(std::span<const PacketFacts> facts, TimeRules rules) {
  std::vector<std::int64_t> times;
  for (const PacketFacts& packet : facts.first(std::min(facts.size(), 4 * kReorderingReach))) {
    if (packet.follows_loss && !times.empty()) break;
    if (packet.shown && is_plausible(packet.pts)) times.push_back(packet.pts);
  }
  // Frames that are shown among the last ones may be still to come.
  std::ranges::sort(times);
  times.resize(times.size() / 2);
  const bool timed = std::ranges::all_of(facts.first(std::min<std::size_t>(facts.size(), 4)),
                                         is_plausible, &PacketFacts::pts);
  if (!timed || times.size() < 2 || times.back() == times.front()) {
    return static_cast<double>(std::max<std::int64_t>(rules.nominal_step, 1));
  }
  return static_cast<double>(times.back() - times.front()) / static_cast<double>(times.size() - 1);
}

std::int64_t steps_between(std::int64_t from, std::int64_t to, double step, TimeRules rules) {
  if (!is_plausible(from) || !is_plausible(to) || to < from) return 0;
  const double steps = static_cast<double>(to - from) / step;
  return to - from <= rules.longest_step && steps < kMostLostFrames ? std::llround(steps) : 0;
}

std::int64_t steps_before(std::int64_t stamp, std::int64_t steps, double step) {
  const double ticks = static_cast<double>(steps) * step;
  return is_plausible(stamp) && ticks < 0x1p52 ? stamp - std::llround(ticks) : kNoTime;
}

std::vector<PacketFacts> bridge_start(std::vector<PacketFacts> facts, std::size_t entry,
                                      const LostStart& lost, TimeRules rules) {
  const auto found = std::span(facts).first(entry).subspan(lost.first);
  const auto rest = std::span(facts).subspan(entry);
  const double step = usual_step(rest, rules);
  rest[0].follows_loss = false;
  rest[0].resets_order = true;
  const std::int64_t count =
      lost.absent + std::ranges::count(found, true, &PacketFacts::shown) + hide_leading(rest);
  std::vector<PacketFacts> mended;
  for (std::int64_t k = 0; k < count; ++k) {
    mended.push_back({.position = facts[lost.first].position,
                      .pts = steps_before(rest[0].pts, count - k, step),
                      .entry = k == 0 ? Entry::closed : Entry::none,
                      .resets_order = true});
  }
  mended.insert(mended.end(), rest.begin(), rest.end());
  return mended;
}

std::vector<PacketFacts> bridge_losses(std::vector<PacketFacts> facts, int reorder_depth,
                                       TimeRules rules) {
  std::vector<PacketFacts> mended;
  for (std::size_t i = 0; i < facts.size();) {
    if (!facts[i].follows_loss) {
      mended.push_back(facts[i++]);
      continue;
    }
    const std::int64_t position = facts[i].position;
    const auto recent = std::span(mended).last(std::min(mended.size(), kReorderingReach));
    std::int64_t lost = hide_doubtful(recent, std::max(reorder_depth, measure_reordering(recent)));
    const std::size_t first = i;
    for (; i < facts.size() && facts[i].entry == Entry::none; ++i) lost += facts[i].shown ? 1 : 0;
    const Pace pace = pace_of(recent, rules);
    std::int64_t gap = 0;
    if (i < facts.size()) {
      lost += hide_leading(std::span(facts).subspan(i));
      facts[i].follows_loss = false;
      facts[i].resets_order = true;
      if (pace.last != kNoTime && is_plausible(facts[i].pts)) gap = facts[i].pts - pace.last;
      // AVI has only the DTS, which tells how many packets are missing.
      if (gap == 0 && first > 0) {
        const auto step = static_cast<double>(std::max<std::int64_t>(rules.nominal_step, 1));
        const auto found = std::ranges::count(std::span(facts).subspan(first, i + 1 - first), false,
                                              &PacketFacts::second_field);
        lost += std::max<std::int64_t>(
            steps_between(facts[first - 1].dts, facts[i].dts, step, rules) - found, 0);
      }
    }
    const double steps = static_cast<double>(gap) / pace.step;
    const bool timed = gap > 0 && gap <= rules.longest_step && steps < kMostLostFrames &&
                       std::ssize(mended) < kMostFrames;
    lost = std::max<std::int64_t>(lost, timed ? std::llround(steps) - 1 : 1);
    for (std::int64_t k = 1; k <= lost; ++k) {
      const double share = static_cast<double>(k) / static_cast<double>(lost + 1);
      mended.push_back(
          {.position = position,
           .pts = timed ? pace.last + std::llround(share * static_cast<double>(gap)) : kNoTime,
           .resets_order = true});
    }
  }
  return mended;
}

}  // namespace reelfeed
