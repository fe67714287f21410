#include "media/counted_numbering.hpp"

#include <algorithm>
#include <map>

#include "media/limits.hpp"
#include "media/losses.hpp"

namespace reelfeed {
namespace {

/// As libavcodec's best_effort_timestamp: the PTS, unless it has stepped back more often than the
/// DTS of the packets at which the pictures came out.
std::vector<std::int64_t> picture_stamps(const DecodeRecord& record) {
  struct Clock {
    std::int64_t last = kNoTime;
    std::int64_t faults = 0;

    void note(std::int64_t own, std::int64_t other) {
      if (own != kNoTime && own <= last) ++faults;
      if (own != kNoTime || other != kNoTime) last = own != kNoTime ? own : other;
    }
  };
  Clock by_pts;
  Clock by_dts;
  std::vector<std::int64_t> stamps;
  for (const DecodedPicture& picture : record.pictures) {
    const std::int64_t pts = record.packets[picture.packet].pts;
    const std::int64_t dts = picture.trigger < 0 ? kNoTime : record.packets[picture.trigger].dts;
    by_pts.note(pts, dts);
    by_dts.note(dts, pts);
    stamps.push_back(pts != kNoTime && (by_pts.faults <= by_dts.faults || dts == kNoTime) ? pts
                                                                                          : dts);
  }
  return stamps;
}

/// How many packets are missing, judging by the DTS, from just before `first` to `end` or just
/// after.
std::int64_t absent_packets(std::span<const PacketFacts> packets, std::size_t first,
                            std::size_t key, std::size_t end, TimeRules rules) {
  std::size_t from = std::max<std::size_t>(first, 1) - 1;
  std::size_t to = std::min(end, packets.size() - 1);
  while (to > from && !is_plausible(packets[to].dts)) --to;
  while (from < to && !is_plausible(packets[from].dts)) ++from;
  const double step = usual_step(packets.subspan(key), rules);
  const std::int64_t due = steps_between(packets[from].dts, packets[to].dts, step, rules);
  return std::max<std::int64_t>(due - static_cast<std::int64_t>(to - from), 0);
}

}  // namespace

CountedNumbering number_pictures(const DecodeRecord& record, std::size_t entry,
                                 const std::optional<LostStart>& lost, TimeRules rules) {
  const std::span packets = record.packets;
  // The display index of each packet's picture.
  std::vector<std::int64_t> place(packets.size(), -1);
  std::size_t last_shown = 0;
  for (std::int64_t n = 0; n < std::ssize(record.pictures); ++n) {
    place[record.pictures[n].packet] = n;
    last_shown = std::max(last_shown, record.pictures[n].packet);
  }
  const auto is_suspect = [&](std::size_t i) {
    if (i < entry) return lost && i >= lost->first;
    // Junk after the last picture loses no frame.
    return packets[i].follows_loss || (packets[i].unreadable && i <= last_shown);
  };
  const auto recovers = [&](std::size_t i) {
    return place[i] >= 0 && record.pictures[place[i]].key && !is_suspect(i);
  };

  CountedNumbering result;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    if (is_suspect(i) || record.concealed.contains(i))
      result.suspect_packets.push_back(static_cast<std::int64_t>(i));
  }
  std::map<std::int64_t, std::int64_t> lost_before;  // By the display index of a key frame.
  for (std::size_t first = lost ? lost->first : entry; first < packets.size();) {
    const bool at_start = lost && first == lost->first;
    if (!at_start && !is_suspect(first)) {
      ++first;
      continue;
    }
    std::size_t key = first;
    while (key < packets.size() && !recovers(key)) ++key;
    if (key == packets.size()) break;
    std::size_t end = key + 1;  // The end of the key frame's leading pictures.
    while (end < packets.size() && place[end] < place[key] && !is_suspect(end)) ++end;
    std::int64_t count = at_start ? lost->absent : 0;
    bool has_gaps = false;
    for (std::size_t i = first; i < end; ++i) {
      const PacketFacts& packet = packets[i];
      if (!record.decoded[i] && packet.shown && (packet.unreadable || !packet.may_show_nothing))
        ++count;
      has_gaps |= packet.follows_loss;
    }
    if (has_gaps) count += absent_packets(packets, at_start ? entry + 1 : first, key, end, rules);
    lost_before[place[key]] += count;
    first = end;
  }

  const std::vector<std::int64_t> stamps = picture_stamps(record);
  for (std::int64_t n = 0; n < std::ssize(stamps); ++n) {
    if (const auto found = lost_before.find(n); found != lost_before.end()) {
      const double step = usual_step(packets.subspan(record.pictures[n].packet), rules);
      const auto count = std::min(found->second, kMostFrames - std::ssize(result.stamps));
      for (std::int64_t k = 0; k < count; ++k) {
        result.lost_frames.push_back(std::ssize(result.stamps));
        result.stamps.push_back(INT64_MAX);
      }
      // Time the lost frames, and move the damaged ones before them back to make room.
      for (std::int64_t k = 1; k <= std::ssize(result.stamps); ++k) {
        std::int64_t& stamp = result.stamps.end()[-k];
        const std::int64_t latest = steps_before(stamps[n], k, step);
        if (k > count && (latest == kNoTime || stamp <= latest + 1)) break;
        stamp = latest;
      }
    }
    result.stamps.push_back(stamps[n]);
  }
  return result;
}

}  // namespace reelfeed
