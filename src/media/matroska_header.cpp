#include "media/matroska_header.hpp"

#include <algorithm>

#include "media/header_tree.hpp"

namespace reelfeed {

// RFC 9559, 5.1.4.
Margins matroska_crop(const InputFile& file, int number, Size size) {
  constexpr std::uint32_t kSegment = 0x18538067;
  constexpr std::uint32_t kTracks = 0x1654AE6B;
  constexpr std::uint32_t kTrackEntry = 0xAE;
  constexpr std::uint32_t kVideo = 0xE0;
  HeaderTree tree(file, HeaderTree::Format::matroska);
  for (const auto track : tree.children(tree.find(tree.root(), {kSegment, kTracks}), kTrackEntry)) {
    const auto video = tree.find(track, {kVideo});
    if (video.end == 0 || number-- > 0) continue;
    const auto margin = [&](std::uint32_t id) {
      const auto value = tree.find(video, {id});
      return static_cast<double>(
          tree.number(value.first, std::min<std::int64_t>(value.end - value.first, 8)));
    };
    return checked_margins(margin(0x54CC), margin(0x54BB), margin(0x54DD), margin(0x54AA), size);
  }
  return {};
}

}  // namespace reelfeed
