#include "media/mp4_header.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "media/limits.hpp"

namespace reelfeed {
namespace {

using Part = HeaderTree::Part;

constexpr std::uint32_t box_type(std::string_view name) {
  return name[0] << 24 | name[1] << 16 | name[2] << 8 | name[3];
}

/// Times and durations have twice the bytes in version 1 of a box.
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

std::int64_t entry_count(HeaderTree& tree, Part table) {
  return table.end > 0 ? static_cast<std::int64_t>(tree.number(table.first + 4, 4)) : 0;
}

std::int64_t sample_count(HeaderTree& tree, Part track) {
  const Part sizes = sample_table(tree, track, "stsz");
  const bool stated = sizes.end - sizes.first >= 12;
  return stated ? static_cast<std::int64_t>(tree.number(sizes.first + 8, 4)) : 0;
}

/// A value for each sample, from a table of counts and values. Empty unless they are that many.
std::vector<std::int32_t> expand_runs(HeaderTree& tree, Part table, std::size_t samples) {
  const std::int64_t entries = entry_count(tree, table);
  if (table.first + 8 + 8 * entries > table.end || std::cmp_greater(entries, samples)) return {};
  const auto runs = tree.numbers(table.first + 8, 2 * entries);
  std::vector<std::int32_t> values(samples);
  std::size_t filled = 0;
  for (std::size_t i = 0; i < runs.size(); i += 2) {
    if (runs[i] > samples - filled) return {};
    for (auto count = runs[i]; count > 0; --count) {
      values[filled++] = static_cast<std::int32_t>(runs[i + 1]);
    }
  }
  if (filled != samples) return {};
  return values;
}

// ISO/IEC 14496-12, 8.6.1.3 and 8.6.6.
std::vector<std::int32_t> read_offsets(HeaderTree& tree, Part track) {
  const Part edits = tree.find(track, {box_type("edts"), box_type("elst")});
  // An edit in no media.
  const bool waits = tree.number(edits.first + 8 + time_bytes(tree, edits), 4) == 0xFFFFFFFF;
  const std::int64_t samples = sample_count(tree, track);
  if (samples > kMostFrames || entry_count(tree, sample_table(tree, track, "stsd")) != 1 ||
      entry_count(tree, edits) > (waits ? 2 : 1) ||
      tree.find(tree.root(), {box_type("moov"), box_type("mvex")}).end > 0) {
    return {};
  }
  const Part runs = sample_table(tree, track, "ctts");
  return runs.end > 0 ? expand_runs(tree, runs, samples) : std::vector<std::int32_t>(samples);
}

/// The display times that an edit list keeps, in the track's ticks.
struct Edit {
  std::int64_t first = 0;
  std::int64_t end = 0;  ///< Rounded down.
};

std::optional<Edit> only_edit(HeaderTree& tree, Part track) {
  const auto ticks_per_second = [&](Part header) {
    return header.end > 0 ? tree.number(header.first + 4 + 2 * time_bytes(tree, header), 4) : 0;
  };
  const auto movie = ticks_per_second(tree.find(tree.root(), {box_type("moov"), box_type("mvhd")}));
  const auto own = ticks_per_second(tree.find(track, {box_type("mdia"), box_type("mdhd")}));
  const Part edits = tree.find(track, {box_type("edts"), box_type("elst")});
  const std::int64_t width = time_bytes(tree, edits);
  const auto duration = tree.number(edits.first + 8, width);
  const auto first = tree.number(edits.first + 8 + width, width);
  if (entry_count(tree, edits) != 1 || edits.end - edits.first != 12 + 2 * width || movie == 0 ||
      std::max({movie, own, duration, first}) > INT32_MAX) {
    return std::nullopt;
  }
  return Edit{static_cast<std::int64_t>(first),
              static_cast<std::int64_t>(first + duration * own / movie)};
}

}  // namespace

Mp4Header::Mp4Header(const InputFile& file)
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

std::vector<std::int32_t> Mp4Header::display_offsets(int track_id, int samples) {
  const Part track = track_with(track_id);
  if (track.end == 0 || sample_count(tree_, track) != samples) return {};
  return offsets_.empty() ? read_offsets(tree_, track) : std::exchange(offsets_, {});
}

bool Mp4Header::shows_every_sample() {
  const auto edit = tracks_.size() == 1 ? only_edit(tree_, tracks_[0]) : std::nullopt;
  if (!edit) return false;
  const auto& offsets = offsets_ = read_offsets(tree_, tracks_[0]);
  const auto steps = expand_runs(tree_, sample_table(tree_, tracks_[0], "stts"), offsets.size());
  if (steps.empty() || offsets[0] != edit->first) return false;
  std::int64_t decoded = 0;
  int closing = 0;  // libavformat drops all that follows two key frames that last until the end.
  for (std::size_t i = 0; i < steps.size(); decoded += steps[i++]) {
    const std::int64_t shown = decoded + offsets[i];
    if (steps[i] <= 0 || offsets[i] < 0 || shown >= edit->end) return false;
    if (i > 0 && shown <= edit->first) return false;
    if (shown + steps[i] >= edit->end) ++closing;
  }
  return closing <= 1 && decoded <= edit->end - edit->first;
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
