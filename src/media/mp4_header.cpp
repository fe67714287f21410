#include "media/mp4_header.hpp"

extern "C" {
#include <libavutil/mathematics.h>
}

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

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

/// Gives the presentation time of each sample of a track, in decoding order.
class SampleTimes {
 public:
  SampleTimes(HeaderTree& tree, Part track)
      : durations_(tree, sample_table(tree, track, "stts")),
        offsets_(tree, sample_table(tree, track, "ctts")) {}

  std::int64_t next() { return std::exchange(dts_, dts_ + durations_.next()) + offsets_.next(); }

 private:
  SampleRuns durations_;
  SampleRuns offsets_;
  std::int64_t dts_ = 0;
};

std::int64_t time_scale(HeaderTree& tree, Part header) {
  if (header.end == 0) return 0;
  return static_cast<std::int64_t>(tree.number(header.first + 4 + 2 * time_bytes(tree, header), 4));
}

std::vector<Part> all_tracks(HeaderTree& tree) {
  return tree.children(tree.find(tree.root(), {box_type("moov")}), box_type("trak"));
}

/// The first `most` edits that Mp4Header::edits() would give if the track had samples.
std::vector<Mp4Edit> read_edits(HeaderTree& tree, Part track, std::size_t most) {
  const Part list = tree.find(track, {box_type("edts"), box_type("elst")});
  const auto scale = std::max<std::int64_t>(track_time_scale(tree, track), 1);
  const auto movie = std::max<std::int64_t>(movie_time_scale(tree), 1);
  const auto bounded = [](std::uint64_t ticks) {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(ticks, Mp4Edit::kLongest));
  };
  const std::int64_t bytes = time_bytes(tree, list);
  const std::int64_t row = 2 * bytes + 4;
  std::vector<Mp4Edit> edits;
  std::int64_t start = 0;
  std::int64_t at = list.first + 8;
  for (auto left = tree.number(list.first + 4, 4);
       left > 0 && at + row <= list.end && edits.size() < most; --left, at += row) {
    const std::int64_t duration =
        bounded(av_rescale(bounded(tree.number(at, bytes)), scale, movie));
    const std::uint64_t media = tree.number(at + bytes, bytes);
    const Mp4Edit edit{start, duration, media >> (8 * bytes - 1) == 0 ? bounded(media) : -1};
    if (!edits.empty() || !edit.is_pause()) edits.push_back(edit);
    start = bounded(start + duration);
  }
  return edits;
}

}  // namespace

std::int64_t time_bytes(HeaderTree& tree, Part box) {
  return tree.number(box.first, 1) == 1 ? 8 : 4;
}

std::int64_t movie_time_scale(HeaderTree& tree) {
  return time_scale(tree, tree.find(tree.root(), {box_type("moov"), box_type("mvhd")}));
}

std::int64_t track_time_scale(HeaderTree& tree, Part track) {
  return time_scale(tree, tree.find(track, {box_type("mdia"), box_type("mdhd")}));
}

std::vector<Part> video_tracks(HeaderTree& tree) {
  auto tracks = all_tracks(tree);
  std::erase_if(tracks, [&](Part track) {
    const Part handler = tree.find(track, {box_type("mdia"), box_type("hdlr")});
    return tree.number(handler.first + 8, 4) != box_type("vide");
  });
  return tracks;
}

Part sample_table(HeaderTree& tree, Part track, std::string_view name) {
  return tree.find(track, {box_type("mdia"), box_type("minf"), box_type("stbl"), box_type(name)});
}

std::span<const std::int64_t> Mp4Edit::samples_of(std::span<const std::int64_t> times) const {
  return {std::ranges::lower_bound(times, media),
          std::ranges::lower_bound(times, media + duration)};
}

Mp4Header::Mp4Header(const ByteSource& file)
    : tree_(file, HeaderTree::Format::mp4), tracks_(video_tracks(tree_)) {}

Part Mp4Header::track_with(int id) {
  for (const Part track : all_tracks(tree_)) {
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

std::vector<Mp4Edit> Mp4Header::edits(int track_id) {
  const Part track = track_with(track_id);
  if (sample_count(tree_, track) == 0) return {};
  return read_edits(tree_, track, SIZE_MAX);
}

std::vector<std::int64_t> Mp4Header::sample_times(int track_id) {
  const Part track = track_with(track_id);
  std::vector<std::int64_t> times(std::min(sample_count(tree_, track), most_frames()));
  SampleTimes samples(tree_, track);
  for (std::int64_t& time : times) time = samples.next();
  std::ranges::sort(times);
  return times;
}

std::int64_t Mp4Header::first_frame_delay(int track_id) {
  constexpr int kMostReorderedSamples = 64;
  const Part track = track_with(track_id);
  const std::vector<Mp4Edit> first_edit = read_edits(tree_, track, 1);
  const std::int64_t start = first_edit.empty() ? 0 : first_edit[0].media;
  SampleTimes samples(tree_, track);
  std::int64_t first = INT64_MAX;
  bool hides = false;
  int shown = 0;
  for (auto left = sample_count(tree_, track); left > 0 && shown < kMostReorderedSamples; --left) {
    const std::int64_t pts = samples.next();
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
