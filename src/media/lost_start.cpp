#include "media/lost_start.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "media/losses.hpp"
#include "media/packed_vops.hpp"
#include "media/program_walk.hpp"
#include "media/start_codes.hpp"
#include "media/transport_start.hpp"

namespace reelfeed {
namespace {

/// Among `lead`, the packet that the container lists as its first key frame, or the end. Packets
/// have a flag for that too, but libavformat's parsers overwrite it.
auto listed_key_frame(AVStream& video, const std::string& container,
                      std::span<const PacketFacts> lead) {
  constexpr std::int64_t kLongestWrapping = 20;
  const auto is_key = [&](int i) {
    const AVIndexEntry* entry = avformat_index_get_entry(&video, i);
    return entry && entry->flags & AVINDEX_KEYFRAME;
  };
  const bool lists_all = container == "mov" || container == "avi";
  if (!lists_all && container != "matroska" && container != "flv") return lead.end();
  int first = 0;
  while (first < std::ssize(lead) && !is_key(first)) ++first;
  // In a file without a list of key frames, every frame seems to be one.
  if (!is_key(first) || (lists_all && is_key(first + 1))) return lead.end();
  const AVIndexEntry& key = *avformat_index_get_entry(&video, first);
  return std::ranges::find_if(lead, [&](const PacketFacts& packet) {
    if (container == "matroska") return packet.pts == key.timestamp;
    return packet.position >= key.pos && packet.position - key.pos <= kLongestWrapping;
  });
}

/// How many chunks an AVI's index lists before the first that is found. They are matched by size,
/// as libavformat moves all positions to make the first one fit.
std::int64_t chunks_before(AVStream& video, std::span<const PacketFacts> facts) {
  constexpr int kMostChunks = 1000;
  const auto head = facts.first(std::min<std::size_t>(facts.size(), 3));
  for (int first = 0; first < kMostChunks && head.size() > 1; ++first) {
    int next = first;
    const auto listed = [&](const PacketFacts& packet) {
      const AVIndexEntry* entry = avformat_index_get_entry(&video, next++);
      return entry && entry->size == packet.size;
    };
    if (std::ranges::all_of(head, listed)) return first;
  }
  return 0;
}

/// How many frames are missing from a container whose demuxer silently skips damage at its start.
/// It is called only if the stream seems to start inside a GOP.
std::int64_t frames_passed_over(const Demuxer& demuxer, const AVStream& video,
                                std::span<const PacketFacts> facts, std::size_t entry,
                                TimeRules rules) {
  const std::string container = demuxer.container();
  if (container == "asf" || container == "ogg") {
    // Their timestamps begin at 0 with a key frame. A recording of a live stream begins much later.
    const std::int64_t due =
        steps_between(0, facts[0].pts, usual_step(facts.subspan(entry), rules), rules);
    return facts[0].entry == Entry::none && std::cmp_less(due, kReorderingReach) ? due : 0;
  }
  constexpr std::array kWithStartCodes{"mpeg", "mpegvideo", "m4v", "h264", "hevc"};
  if (container != "avi" && std::ranges::count(kWithStartCodes, container) == 0) return 0;
  constexpr std::int64_t kMostBytes = 4 << 20;
  std::int64_t end = 0;
  for (const PacketFacts& packet : facts.first(entry + 1)) end = std::max(end, packet.position);
  std::vector<std::uint8_t> start(std::min(end, kMostBytes));
  demuxer.file().read_some(0, start);
  if (container == "avi") {
    // The list of chunks has lost its own header, so the index was not read either.
    const bool has_list = end > kMostBytes ||
                          std::string(start.begin(), start.end()).find("movi") != std::string::npos;
    const std::int64_t stated = video.nb_frames;
    return has_list ? 0 : std::clamp<std::int64_t>(stated - std::ssize(facts), 1, 1000);
  }
  return has_stray_zeros(start, container == "mpeg") ? 1 : 0;
}

std::int64_t earliest_pts(std::span<const PacketFacts> facts) {
  std::int64_t earliest = kNoTime;
  for (const PacketFacts& packet : facts.first(std::min(facts.size(), kReorderingReach))) {
    if (is_plausible(packet.pts) && (earliest == kNoTime || packet.pts < earliest)) {
      earliest = packet.pts;
    }
  }
  return earliest;
}

}  // namespace

std::optional<LostStart> find_lost_start(Demuxer& demuxer, AVStream& video,
                                         std::span<const PacketFacts> facts, std::size_t entry,
                                         TimeRules rules) {
  const std::string container = demuxer.container();
  const auto lead = facts.first(entry);
  auto key = listed_key_frame(video, container, lead);
  std::int64_t absent = container == "avi" ? chunks_before(video, facts) : 0;
  if (entry > 0 && absent == 0) absent = frames_passed_over(demuxer, video, facts, entry, rules);
  if (ProgramWalk walk(demuxer.file());
      container == "mpeg" && walk.loses_frames_before(facts[0].position)) {
    absent = std::max<std::int64_t>(walk.lost_pictures(), 1);
  }
  bool has_gaps = std::ranges::any_of(facts.first(entry + 1), &PacketFacts::follows_loss);
  if (container == "mpegts") {
    std::int64_t stride = 0;
    av_opt_get_int(demuxer.context().priv_data, "ts_packetsize", 0, &stride);
    const TransportStart start = read_transport_start(demuxer.file(), stride, video.id,
                                                      facts[0].position, facts[entry].position);
    absent = start.lost_units;
    has_gaps |= start.broken && entry > 0;
    if (start.random_access) {
      key = std::ranges::find(lead, *start.random_access, &PacketFacts::position);
    }
  }
  // No parser overwrites the flags of these containers.
  const bool flags_keys = container == "asf" || container == "nut";
  if (flags_keys && entry > 0 && facts[0].entry != Entry::none) key = lead.begin();
  // In MPEG that can mean a packet with no picture, which cannot be the tail of one if it is
  // listed.
  const AVCodecID codec = video.codecpar->codec_id;
  const bool doubtful = key != lead.end() && key->may_show_nothing;
  const bool pictureless =
      doubtful && (codec == AV_CODEC_ID_MPEG2VIDEO ||
                   (codec == AV_CODEC_ID_MPEG4 && key->size > kLongestUncodedVop));
  if (doubtful && !pictureless) key = lead.end();
  const auto first = std::min(key, std::ranges::find_if(lead, &PacketFacts::unreadable));
  if (first == lead.end() && absent == 0 && !has_gaps) return std::nullopt;

  LostStart lost{.first = first == lead.end() || absent > 0
                              ? 0U
                              : static_cast<std::size_t>(first - lead.begin())};
  lost.cause = fmt::format("its first key frame is damaged or lost, near byte {}",
                           std::max<std::int64_t>(facts[lost.first].position, 0));
  lost.absent = absent + (pictureless && !key->unreadable ? 1 : 0);
  if (!has_gaps && container != "mpegts") return lost;

  // The times tell how many packets there were. Matroska and FLV begin at 0, and FLV by its DTS.
  const auto found = lead.subspan(lost.first);
  std::int64_t from = earliest_pts(found);
  std::int64_t to = earliest_pts(facts.subspan(entry));
  if (facts[0].follows_loss && !facts[0].unreadable &&
      (container == "matroska" || container == "flv")) {
    from = 0;
    if (container == "flv") to = facts[entry].dts;
  }
  const std::int64_t due = steps_between(from, to, usual_step(facts.subspan(entry), rules), rules);
  const auto frames = std::ranges::count(found, false, &PacketFacts::second_field);
  lost.absent += std::max<std::int64_t>(due - frames, 0);
  return lost;
}

}  // namespace reelfeed
