#include "media/matroska_walk.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace reelfeed {
namespace {

namespace ebml {

constexpr std::uint32_t kHeader = 0x1A45DFA3;
constexpr std::uint32_t kSegment = 0x18538067;
constexpr std::uint32_t kSeekHead = 0x114D9B74;
constexpr std::uint32_t kSeek = 0x4DBB;
constexpr std::uint32_t kSeekId = 0x53AB;
constexpr std::uint32_t kSeekPosition = 0x53AC;
constexpr std::uint32_t kTracks = 0x1654AE6B;
constexpr std::uint32_t kTrackEntry = 0xAE;
constexpr std::uint32_t kTrackNumber = 0xD7;
constexpr std::uint32_t kCluster = 0x1F43B675;
constexpr std::uint32_t kBlockGroup = 0xA0;
constexpr std::uint32_t kBlock = 0xA1;
constexpr std::uint32_t kSimpleBlock = 0xA3;

// Which elements may stand where. Void and CRC-32 may stand anywhere.
constexpr std::array<std::uint32_t, 2> kGlobal{0xEC, 0xBF};
constexpr std::array<std::uint32_t, 10> kTopLevel{kHeader,    kSegment,   kSeekHead,  kTracks,
                                                  kCluster,   0x1549A966, 0x1C53BB6B, 0x1254C367,
                                                  0x1043A770, 0x1941A469};
constexpr std::array<std::uint32_t, 7> kInCluster{kSimpleBlock, kBlockGroup, 0xE7,  0xA7,
                                                  0xAB,         0xAF,        0x5854};
constexpr std::array<std::uint32_t, 11> kInGroup{kBlock, 0xA2, 0xA4, 0x8E,   0x9B,  0xC8,
                                                 0xFA,   0xFB, 0xFD, 0x75A1, 0x75A2};

bool is_among(std::span<const std::uint32_t> ids, std::uint64_t id) {
  return std::ranges::count(ids, id) > 0;
}

}  // namespace ebml

}  // namespace

MatroskaWalk::MatroskaWalk(const ByteSource& file)
    : file_(file), tree_(file, HeaderTree::Format::matroska) {}

bool MatroskaWalk::loses_frames_before(std::int64_t position) {
  if (position < 0 || position != last_position_) ++packets_;
  if (position <= last_position_) return false;
  // A wrong size has led past a packet that the demuxer found by searching.
  const bool overshot = position < at_;
  if (overshot) resync(last_position_ + 1);
  last_position_ = position;
  const bool broken = walk_to(position);
  return video_blocks_are_missing() || broken || overshot;
}

std::optional<std::string> MatroskaWalk::finish() {
  const bool broken = walk_to(kUnknown);
  const auto known = [](std::int64_t end) { return end == kUnknown ? 0 : end; };
  const std::int64_t size = file_.size();
  const std::int64_t needed =
      std::max(known(clusters_end_), cluster_end_ == kUnknown ? at_ : cluster_end_);
  if (needed > size) return cut_short(size, std::max(needed, known(segment_end_)));
  if (!broken && !video_blocks_are_missing()) return std::nullopt;
  return damaged_after(std::max<std::int64_t>(last_position_, 0));
}

/// Returns whether the structure is broken where a block may have been.
bool MatroskaWalk::walk_to(std::int64_t target) {
  bool broken = false;
  while (at_ < file_.size() && at_ <= target) {
    if (at_ >= group_end_) group_end_ = 0;
    if (at_ >= cluster_end_) cluster_end_ = 0;
    const auto element = read_element();
    const bool top_level = element && ebml::is_among(ebml::kTopLevel, element->id);
    if (top_level && cluster_end_ == kUnknown) cluster_end_ = group_end_ = 0;
    const std::int64_t room = group_end_ > 0 ? group_end_ : cluster_end_;
    if (element && room > 0 && element->content.end <= std::min(room, kUnknown - 1)) {
      broken |= !step_in_cluster(*element, target);
    } else if (!element || room > 0 || !step_in_segment(*element)) {
      if (room == 0 && at_ >= clusters_end_ && target == kUnknown) break;
      resync(at_ + 1);
      broken |= !in_header_ || at_ == file_.size() || tree_.number(at_, 4) == ebml::kCluster;
    }
  }
  return broken;
}

std::optional<MatroskaWalk::Element> MatroskaWalk::read_element() {
  const int id_length = length_at(at_);
  const int size_length = length_at(at_ + id_length);
  if (id_length > 4 || size_length > 8) return std::nullopt;
  const std::uint64_t unknown = (std::uint64_t{1} << 7 * size_length) - 1;
  const std::uint64_t size = tree_.number(at_ + id_length, size_length) & unknown;
  const std::int64_t first = at_ + id_length + size_length;
  return Element{tree_.number(at_, id_length),
                 {first, size == unknown ? kUnknown : first + static_cast<std::int64_t>(size)}};
}

/// Returns false, and stays, if the element cannot be there.
bool MatroskaWalk::step_in_segment(const Element& element) {
  const auto [id, content] = element;
  if (id == ebml::kSegment) {
    segment_start_ = at_ = content.first;
    segment_end_ = clusters_end_ = content.end;
    listed_.clear();
    return true;
  }
  if (id == ebml::kCluster) {
    const auto next = listed_.upper_bound(at_);
    clusters_end_ = next != listed_.end() ? *next : at_ < segment_end_ ? segment_end_ : kUnknown;
    in_header_ = false;
    cluster_end_ = content.end;
    at_ = content.first;
    return true;
  }
  if (!ebml::is_among(ebml::kTopLevel, id) && !ebml::is_among(ebml::kGlobal, id)) return false;
  if (content.end == kUnknown || (content.end > segment_end_ && at_ < segment_end_)) return false;
  if (id == ebml::kTracks) {
    for (const auto track : tree_.children(content, ebml::kTrackEntry)) {
      tracks_.insert(value_of(track, ebml::kTrackNumber));
    }
  } else if (id == ebml::kSeekHead && in_header_) {
    for (const auto seek : tree_.children(content, ebml::kSeek)) {
      const std::uint64_t offset = value_of(seek, ebml::kSeekPosition);
      if (value_of(seek, ebml::kSeekId) != ebml::kCluster &&
          std::cmp_less(offset, segment_end_ - segment_start_)) {
        listed_.insert(segment_start_ + static_cast<std::int64_t>(offset));
      }
    }
  }
  at_ = content.end;
  return true;
}

/// Returns false if the element is not known there, or is a block of no track.
bool MatroskaWalk::step_in_cluster(const Element& element, std::int64_t target) {
  const auto [id, content] = element;
  const bool known =
      ebml::is_among(ebml::kGlobal, id) ||
      (group_end_ > 0 ? ebml::is_among(ebml::kInGroup, id) : ebml::is_among(ebml::kInCluster, id));
  at_ = content.end;
  if (!known) return false;
  if (id == ebml::kBlockGroup) {
    group_end_ = std::exchange(at_, content.first);
  } else if (id == ebml::kSimpleBlock || id == ebml::kBlock) {
    const int length = std::min(length_at(content.first), 8);
    const std::uint64_t track =
        tree_.number(content.first, length) & ((std::uint64_t{1} << 7 * length) - 1);
    if (!tracks_.empty() && !tracks_.contains(track)) return false;
    if (content.first == target) video_track_ = track;
    if (content.end - content.first > length + 3) ++blocks_[track];  // After a time and flags.
  }
  return true;
}

/// Goes to the next top-level element, as the demuxer does, or to the end of the file.
void MatroskaWalk::resync(std::int64_t from) {
  cluster_end_ = group_end_ = 0;
  at_ = from;
  while (at_ < file_.size() && !ebml::is_among(ebml::kTopLevel, tree_.number(at_, 4))) ++at_;
}

bool MatroskaWalk::video_blocks_are_missing() {
  if (!video_track_ || blocks_[*video_track_] <= packets_) return false;
  packets_ = blocks_[*video_track_];
  return true;
}

std::uint64_t MatroskaWalk::value_of(HeaderTree::Part parent, std::uint32_t id) {
  const auto value = tree_.find(parent, {id});
  return tree_.number(value.first, std::min<std::int64_t>(value.end - value.first, 8));
}

/// Of a variable-size integer. It is 9 if none begins there.
int MatroskaWalk::length_at(std::int64_t at) {
  return std::countl_zero(static_cast<std::uint8_t>(tree_.number(at, 1))) + 1;
}

}  // namespace reelfeed
