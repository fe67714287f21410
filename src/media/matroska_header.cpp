#include "media/matroska_header.hpp"

#include <algorithm>

#include "media/header_tree.hpp"

namespace reelfeed {
namespace {

// RFC 9559, 5.1.4.
constexpr std::uint32_t kVideoElement = 0xE0;

HeaderTree::Part video_track_entry(HeaderTree& tree, int number) {
  constexpr std::uint32_t kSegment = 0x18538067;
  constexpr std::uint32_t kTracks = 0x1654AE6B;
  constexpr std::uint32_t kTrackEntry = 0xAE;
  for (const auto track : tree.children(tree.find(tree.root(), {kSegment, kTracks}), kTrackEntry)) {
    if (tree.find(track, {kVideoElement}).end != 0 && number-- == 0) return track;
  }
  return {};
}

double video_number(HeaderTree& tree, HeaderTree::Part track, std::uint32_t id) {
  const auto value = tree.find(track, {kVideoElement, id});
  return static_cast<double>(
      tree.number(value.first, std::min<std::int64_t>(value.end - value.first, 8)));
}

}  // namespace

Margins matroska_crop(const ByteSource& file, int number, Size size) {
  HeaderTree tree(file, HeaderTree::Format::matroska);
  const auto track = video_track_entry(tree, number);
  const auto margin = [&](std::uint32_t id) { return video_number(tree, track, id); };
  return checked_margins(margin(0x54CC), margin(0x54BB), margin(0x54DD), margin(0x54AA), size);
}

Size matroska_display(const ByteSource& file, int number) {
  HeaderTree tree(file, HeaderTree::Format::matroska);
  const auto track = video_track_entry(tree, number);
  const auto side = [&](std::uint32_t id) {
    return static_cast<int>(std::min<double>(video_number(tree, track, id), INT32_MAX));
  };
  return {side(0x54B0), side(0x54BA)};
}

std::string matroska_codec(const ByteSource& file, int number) {
  constexpr std::int64_t kLongestName = 64;
  HeaderTree tree(file, HeaderTree::Format::matroska);
  const auto id = tree.find(video_track_entry(tree, number), {0x86});
  std::string name;
  for (std::int64_t at = id.first; at < std::min(id.end, id.first + kLongestName); ++at) {
    const auto byte = tree.number(at, 1);
    if (byte != 0) name += byte >= ' ' && byte <= '~' ? static_cast<char>(byte) : '?';
  }
  return name;
}

}  // namespace reelfeed
