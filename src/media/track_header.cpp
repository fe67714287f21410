#include "media/track_header.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "media/limits.hpp"

namespace reelfeed {
namespace {

/// The content of an MP4 box or a Matroska element.
struct Part {
  std::int64_t first = 0;
  std::int64_t end = 0;
};

/// No header has more parts side by side before those that matter here.
constexpr int kMostParts = 256;

constexpr std::uint32_t box_type(std::string_view name) {
  return name[0] << 24 | name[1] << 16 | name[2] << 8 | name[3];
}

std::uint64_t big_endian(Bytes bytes) {
  std::uint64_t value = 0;
  for (const auto byte : bytes) value = value << 8 | byte;
  return value;
}

/// Walks either format's tree, reading a block at a time. Past the end of the file it finds zeros.
class Tree {
 public:
  enum class Format { mp4, matroska };

  Tree(const InputFile& file, Format format) : file_(file), format_(format) {}

  Part root() const { return {0, file_.size()}; }

  /// `count` is at most 8.
  std::uint64_t number(std::int64_t at, std::int64_t count) {
    if (at < block_at_ || at + count > block_at_ + std::ssize(block_)) {
      block_.assign(4096, 0);
      file_.read_some(block_at_ = at, block_);
    }
    return big_endian(Bytes(block_).subspan(at - block_at_, count));
  }

  std::vector<Part> children(Part parent, std::uint32_t type, std::size_t most = kMostParts) {
    std::vector<Part> found;
    for (int i = 0; i < kMostParts && found.size() < most && parent.first < parent.end; ++i) {
      const auto [its_type, part] = format_ == Format::mp4 ? box(parent) : element(parent);
      if (part.first > part.end) break;
      if (its_type == type) found.push_back(part);
      parent.first = part.end;
    }
    return found;
  }

  /// Empty if there is none.
  Part find(Part parent, std::initializer_list<std::uint32_t> path) {
    for (const auto type : path) {
      const auto found = children(parent, type, 1);
      parent = found.empty() ? Part{} : found.front();
    }
    return parent;
  }

 private:
  static std::int64_t end_of(std::int64_t first, std::uint64_t size, Part parent) {
    const std::uint64_t room = std::max<std::int64_t>(parent.end - first, 0);
    return std::min(first + static_cast<std::int64_t>(std::min(size, room)), parent.end);
  }

  std::pair<std::uint64_t, Part> box(Part rest) {
    const std::uint64_t size = number(rest.first, 4);
    const std::uint64_t whole = size == 1 ? number(rest.first + 8, 8) : size == 0 ? ~0ULL : size;
    return {number(rest.first + 4, 4),
            {rest.first + (size == 1 ? 16 : 8), end_of(rest.first, whole, rest)}};
  }

  std::pair<std::uint64_t, Part> element(Part rest) {
    const auto length_at = [&](std::int64_t at) {
      return std::countl_zero(static_cast<std::uint8_t>(number(at, 1) | 1)) + 1;
    };
    const int id_length = length_at(rest.first);
    const int size_length = length_at(rest.first + id_length);
    const std::uint64_t unknown = (std::uint64_t{1} << 7 * size_length) - 1;
    const std::uint64_t size = number(rest.first + id_length, size_length) & unknown;
    const std::int64_t first = rest.first + id_length + size_length;
    return {number(rest.first, id_length),
            {first, end_of(first, size == unknown ? ~0ULL : size, rest)}};
  }

  const InputFile& file_;
  Format format_;
  std::int64_t block_at_ = 0;
  std::vector<std::uint8_t> block_;
};

/// Times and durations have twice the bytes in version 1 of a box.
std::int64_t time_bytes(Tree& tree, Part box) { return tree.number(box.first, 1) == 1 ? 8 : 4; }

std::vector<Part> mp4_video_tracks(Tree& tree) {
  auto tracks = tree.children(tree.find(tree.root(), {box_type("moov")}), box_type("trak"));
  std::erase_if(tracks, [&](Part track) {
    const Part handler = tree.find(track, {box_type("mdia"), box_type("hdlr")});
    return tree.number(handler.first + 8, 4) != box_type("vide");
  });
  return tracks;
}

/// Empty if there is none.
Part mp4_video_track(Tree& tree, int track_id) {
  for (const Part track : mp4_video_tracks(tree)) {
    const Part header = tree.find(track, {box_type("tkhd")});
    const auto id = tree.number(header.first + 4 + 2 * time_bytes(tree, header), 4);
    if (id == static_cast<std::uint32_t>(track_id)) return track;
  }
  return {};
}

Part sample_table(Tree& tree, Part track, std::string_view name) {
  return tree.find(track, {box_type("mdia"), box_type("minf"), box_type("stbl"), box_type(name)});
}

std::int64_t entry_count(Tree& tree, Part table) {
  return table.end > 0 ? static_cast<std::int64_t>(tree.number(table.first + 4, 4)) : 0;
}

std::int64_t sample_count(Tree& tree, Part track) {
  const Part sizes = sample_table(tree, track, "stsz");
  const bool stated = sizes.end - sizes.first >= 12;
  return stated ? static_cast<std::int64_t>(tree.number(sizes.first + 8, 4)) : 0;
}

/// A value for each sample, from a table of counts and values. Empty unless they are that many.
std::vector<std::int32_t> expand_runs(Tree& tree, Part table, std::size_t samples) {
  const std::int64_t end = table.first + 8 + 8 * entry_count(tree, table);
  if (end > table.end) return {};
  std::vector<std::int32_t> values(samples);
  std::size_t filled = 0;
  for (std::int64_t at = table.first + 8; at < end; at += 8) {
    const std::uint64_t run = tree.number(at, 8);
    if (run >> 32 > samples - filled) return {};
    for (auto count = run >> 32; count > 0; --count) {
      values[filled++] = static_cast<std::int32_t>(run);
    }
  }
  if (filled != samples) return {};
  return values;
}

// ISO/IEC 14496-12, 8.6.1.3 and 8.6.6.
std::vector<std::int32_t> display_offsets(Tree& tree, Part track) {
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

std::optional<Edit> only_edit(Tree& tree, Part track) {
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

/// No margins, unless these lie within the picture and leave some of it.
Margins checked_margins(double left, double top, double right, double bottom, Size size) {
  const bool fits = left >= 0 && top >= 0 && right >= 0 && bottom >= 0 &&
                    left + right < size.width && top + bottom < size.height;
  if (!fits) return {};
  return {static_cast<int>(left), static_cast<int>(top), static_cast<int>(right),
          static_cast<int>(bottom)};
}

}  // namespace

std::int64_t mp4_most_frames(const InputFile& file) {
  Tree tree(file, Tree::Format::mp4);
  std::int64_t most = 0;
  for (const Part track : mp4_video_tracks(tree)) most = std::max(most, sample_count(tree, track));
  return most;
}

std::vector<std::int32_t> mp4_display_offsets(const InputFile& file, int track_id, int samples) {
  Tree tree(file, Tree::Format::mp4);
  const Part track = mp4_video_track(tree, track_id);
  if (sample_count(tree, track) != samples) return {};
  return display_offsets(tree, track);
}

bool mp4_shows_every_sample(const InputFile& file) {
  Tree tree(file, Tree::Format::mp4);
  const auto tracks = mp4_video_tracks(tree);
  const auto edit = tracks.size() == 1 ? only_edit(tree, tracks[0]) : std::nullopt;
  if (!edit) return false;
  const auto offsets = display_offsets(tree, tracks[0]);
  const auto steps = expand_runs(tree, sample_table(tree, tracks[0], "stts"), offsets.size());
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
Margins mp4_crop(const InputFile& file, int track_id, Size size) {
  constexpr std::int64_t kVisualEntryBytes = 86;
  Tree tree(file, Tree::Format::mp4);
  const Part entries = sample_table(tree, mp4_video_track(tree, track_id), "stsd");
  const std::int64_t entry = entries.first + 8;
  const auto end = entry + static_cast<std::int64_t>(tree.number(entry, 4));
  const Part aperture =
      tree.find({entry + kVisualEntryBytes, std::min(end, entries.end)}, {box_type("clap")});
  if (aperture.end - aperture.first < 32) return {};
  const auto fraction = [&](std::int64_t i) {
    const auto below = std::max<std::uint64_t>(tree.number(aperture.first + 8 * i + 4, 4), 1);
    return static_cast<std::int32_t>(tree.number(aperture.first + 8 * i, 4)) /
           static_cast<double>(below);
  };
  // The width, the height, and how far the centre is from that of the picture.
  const double width = std::round(fraction(0));
  const double height = std::round(fraction(1));
  const double left = std::floor((size.width - width) / 2 + fraction(2));
  const double top = std::floor((size.height - height) / 2 + fraction(3));
  return checked_margins(left, top, size.width - width - left, size.height - height - top, size);
}

// RFC 9559, 5.1.4.
Margins matroska_crop(const InputFile& file, int number, Size size) {
  constexpr std::uint32_t kSegment = 0x18538067;
  constexpr std::uint32_t kTracks = 0x1654AE6B;
  constexpr std::uint32_t kTrackEntry = 0xAE;
  constexpr std::uint32_t kVideo = 0xE0;
  Tree tree(file, Tree::Format::matroska);
  for (const Part track : tree.children(tree.find(tree.root(), {kSegment, kTracks}), kTrackEntry)) {
    const Part video = tree.find(track, {kVideo});
    if (video.end == 0 || number-- > 0) continue;
    const auto margin = [&](std::uint32_t id) {
      const Part value = tree.find(video, {id});
      return static_cast<double>(
          tree.number(value.first, std::min<std::int64_t>(value.end - value.first, 8)));
    };
    return checked_margins(margin(0x54CC), margin(0x54BB), margin(0x54DD), margin(0x54AA), size);
  }
  return {};
}

}  // namespace reelfeed
