#include "scenes/bars.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>

namespace reelfeed {
namespace {

/// The first and the count of the consecutive lines that hold two thirds of the content, if any do.
std::pair<int, int> main_run(std::uint32_t lines) {
  for (int first = 0; first < Signature::kSide; ++first) {
    const int count = std::countr_one(lines >> first);
    if (count > 0 && 3 * count >= 2 * std::popcount(lines)) return {first, count};
  }
  return {0, Signature::kSide};
}

/// Stretches `count` rows from `first` on, which are in rows of luma, over the whole plane by
/// linear interpolation. The result is transposed, so that a second call stretches the columns.
template <int kSide>
void stretch_rows(std::array<std::uint8_t, std::size_t{kSide} * kSide>& plane, int first,
                  int count) {
  constexpr int kOne = 256;
  constexpr int kLumaRow = kOne * kSide / Signature::kSide;
  const auto from = plane;
  const int least = first * kLumaRow;
  const int most = std::max(least, (first + count) * kLumaRow - kOne);
  for (int y = 0; y < kSide; ++y) {
    const int middle = least + (2 * y + 1) * count * kLumaRow / (2 * kSide);
    const int at = std::clamp(middle - kOne / 2, least, most);
    const int above = at / kOne * kSide;
    const int below = std::min(at / kOne + 1, kSide - 1) * kSide;
    const int weight = at % kOne;
    for (int x = 0; x < kSide; ++x) {
      plane[x * kSide + y] = static_cast<std::uint8_t>(
          (from[above + x] * (kOne - weight) + from[below + x] * weight + kOne / 2) / kOne);
    }
  }
}

}  // namespace

Content Content::of(const Signature& frame) {
  constexpr int kSide = Signature::kSide;
  constexpr int kBarNoise = 2;
  const auto differ = [](std::uint8_t a, std::uint8_t b) -> std::uint8_t {
    return static_cast<std::uint8_t>(std::max(a, b) - std::min(a, b)) > kBarNoise;
  };
  Content content;
  std::uint8_t columns[kSide] = {};
  for (int y = 0; y < kSide; ++y) {
    const std::uint8_t* row = &frame.luma[std::size_t{1} * y * kSide];
    std::uint8_t varies = 0;
    for (int x = 0; x < kSide; ++x) {
      varies |= differ(row[x], row[0]);
      columns[x] |= differ(row[x], frame.luma[x]);
    }
    content.rows |= std::uint32_t{varies} << y;
  }
  for (int x = 0; x < kSide; ++x) content.columns |= std::uint32_t{columns[x]} << x;
  return content;
}

PictureArea PictureArea::of(Content content) {
  // A picture of 2.39:1 fills 24% of a frame of 9:16.
  constexpr int kLeastSamples = Signature::kSide * Signature::kSide / 5;
  const auto [left, width] = main_run(content.columns);
  const auto [top, height] = main_run(content.rows);
  return width * height < kLeastSamples ? PictureArea{} : PictureArea{left, top, width, height};
}

Signature without_bars(const Signature& frame, PictureArea area) {
  Signature picture = frame;
  if (area == PictureArea{}) return picture;
  for (const auto& [first, count] :
       {std::pair(area.top, area.height), std::pair(area.left, area.width)}) {
    stretch_rows<Signature::kSide>(picture.luma, first, count);
    for (Signature::Chroma& plane : picture.chroma)
      stretch_rows<Signature::kChromaSide>(plane, first, count);
  }
  return picture;
}

}  // namespace reelfeed
