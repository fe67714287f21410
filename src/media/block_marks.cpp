#include "media/block_marks.hpp"

#include <cstring>

namespace reelfeed {
namespace {

/// Any bytes will do that no picture is likely to have.
constexpr std::uint64_t kBlockMark = 0x07E9'3CB2'F40D'9A61;

/// The marks lie beyond the reach of the deblocking filter, and in the two fields by turns.
template <typename Visit>
void visit_marks(const AVFrame& picture, Visit visit) {
  const std::ptrdiff_t sample_bytes =
      av_pix_fmt_desc_get(static_cast<AVPixelFormat>(picture.format))->comp[0].step;
  for (int top = 0; top + 16 <= picture.height; top += 16) {
    std::uint8_t* row =
        picture.data[0] + std::ptrdiff_t{top + 8 + top / 16 % 2} * picture.linesize[0];
    for (int left = 0; left + 16 <= picture.width; left += 16)
      visit(row + (left + 4) * sample_bytes);
  }
}

}  // namespace

void mark_blocks(AVFrame& picture) {
  visit_marks(picture, [](std::uint8_t* at) { std::memcpy(at, &kBlockMark, sizeof kBlockMark); });
}

bool has_marked_block(const AVFrame& picture) {
  bool found = false;
  visit_marks(picture, [&](const std::uint8_t* at) {
    found |= std::memcmp(at, &kBlockMark, sizeof kBlockMark) == 0;
  });
  return found;
}

}  // namespace reelfeed
