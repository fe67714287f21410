#include "media/mp4_header.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace reelfeed {
namespace {

using Part = HeaderTree::Part;

std::int64_t sample_count(HeaderTree& tree, Part track) {
  const Part sizes = sample_table(tree, track, "stsz");
  const bool stated = sizes.end - sizes.first >= 12;
  return stated ? static_cast<std::int64_t>(tree.number(sizes.first + 8, 4)) : 0;
}

/// Gives each sample's value from a table whose rows have a count and a value, and then zeros.
class SampleRuns {
 public:
  SampleRuns(HeaderTree& tree, Part table) : tree_(tree), rows_{table.first + 8, table.end} {}

  std::int32_t next() {
    for (; left_ == 0; rows_.first += 8) {
      if (rows_.first + 8 > rows_.end) return 0;
      left_ = tree_.number(rows_.first, 4);
      value_ = static_cast<std::int32_t>(tree_.number(rows_.first + 4, 4));
    }
    --left_;
    return value_;
  }

 private:
  HeaderTree& tree_;
  Part rows_;
  std::uint64_t left_ = 0;
  std::int32_t value_ = 0;
};

/// The media time of the first edit that is not empty, or 0. ISO/IEC 14496-12, 8.6.6.
std::int64_t first_edit_start(HeaderTree& tree, Part track) {
  const Part edits = tree.find(track, {box_type("edts"), box_type("elst")});
  const std::int64_t bytes = time_bytes(tree, edits);
  const std::int64_t row = 2 * bytes + 4;
  for (std::int64_t at = edits.first + 8; at + row <= edits.end; at += row) {
    const std::uint64_t start = tree.number(at + bytes, bytes);
    if (start >> (8 * bytes - 1) == 0) return static_cast<std::int64_t>(start);
  }
  return 0;
}

}  // namespace

std::int64_t time_bytes(HeaderTree& tree, Part box) {
  return tree.number(box.first, 1) == 1 ? 8 : 4;
}

std::vector<Part> video_tracks(HeaderTree& tree) {
  auto tracks = tree.children(tree.find(tree.root(), {box_type("moov")}), box_type("trak"));
  std::erase_if(tracks, [&](Part track) {
    const Part handler = tree.find(track, {box_type("mdia"), box_type("hdlr")});
    return tree.number(handler.first + 8, 4) != box_type("vide");
  });
  return tracks;
}

Part sample_table(HeaderTree& tree, Part track, std::string_view name) {
  return tree.find(track, {box_type("mdia"), box_type("minf"), box_type("stbl"), box_type(name)});
}

Mp4Header::Mp4Header(const ByteSource& file)
    : tree_(file, HeaderTree::Format::mp4), tracks_(video_tracks(tree_)) {}

Part Mp4Header::track_with(int id) {
  for (const Part track : tracks_) {
    const Part header = tree_.find(track, {box_type("tkhd")});
    const auto own = tree_.number(header.first + 4 + 2 * time_bytes(tree_, header), 4);
    if (own == static_cast<std::uint32_t>(id)) return track;
  }
  return {};
}

std::int64_t Mp4Header::most_frames() {
  std::int64_t most = 0;
  for (const Part track : tracks_) most = std::max(most, sample_count(tree_, track));
  return most;
}

std::int64_t Mp4Header::first_frame_delay(int track_id) {
  constexpr int kMostReorderedSamples = 64;
  const Part track = track_with(track_id);
  const std::int64_t start = first_edit_start(tree_, track);
  SampleRuns durations(tree_, sample_table(tree_, track, "stts"));
  SampleRuns offsets(tree_, sample_table(tree_, track, "ctts"));
  std::int64_t first = INT64_MAX;
  bool hides = false;
  std::int64_t dts = 0;
  int shown = 0;
  for (auto left = sample_count(tree_, track); left > 0 && shown < kMostReorderedSamples; --left) {
    const std::int64_t pts = dts + offsets.next();
    dts += durations.next();
    hides |= pts < start;
    if (pts < start) continue;
    first = std::min(first, pts);
    ++shown;
  }
  // An edit that starts before all frames only overlooks the delay of their reordering.
  return hides && shown > 0 ? first - start : 0;
}

// ISO/IEC 14496-12, 12.1.4.
Margins Mp4Header::crop(int track_id, Size size) {
  constexpr std::int64_t kVisualEntryBytes = 86;
  const Part entries = sample_table(tree_, track_with(track_id), "stsd");
  const std::int64_t entry = entries.first + 8;
  const auto end = entry + static_cast<std::int64_t>(tree_.number(entry, 4));
  const Part aperture =
      tree_.find({entry + kVisualEntryBytes, std::min(end, entries.end)}, {box_type("clap")});
  if (aperture.end - aperture.first < 32) return {};
  const auto fraction = [&](std::int64_t i) {
    const auto below = std::max<std::uint64_t>(tree_.number(aperture.first + 8 * i + 4, 4), 1);
    return static_cast<std::int32_t>(tree_.number(aperture.first + 8 * i, 4)) /
           static_cast<double>(below);
  };
  // The width, the height, and how far the centre is from that of the picture.
  const double width = std::round(fraction(0));
  const double height = std::round(fraction(1));
  const double left = std::floor((size.width - width) / 2 + fraction(2));
  const double top = std::floor((size.height - height) / 2 + fraction(3));
  return checked_margins(left, top, size.width - width - left, size.height - height - top, size);
}

}  // namespace reelfeed
