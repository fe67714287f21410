#include "media/sps.hpp"

#include <algorithm>

namespace reelfeed {
namespace {

void skip_scaling_list(NalReader& in, int size) {
  for (std::int64_t scale = 8; size > 0 && scale != 0; --size) {
    const std::int64_t code = in.number();
    scale = (scale + (code % 2 != 0 ? (code + 1) / 2 : -code / 2)) & 255;
  }
}

/// Reads a flag, then the margins at the left, right, top and bottom, in units of chroma samples.
std::optional<Sps> read_window(NalReader& in, std::int64_t width, std::int64_t height,
                               std::int64_t chroma_format, Sps set) {
  std::array<std::int64_t, 4> margins{};
  if (in.flag()) std::ranges::generate(margins, [&] { return in.number(); });
  const int across = chroma_format == 1 || chroma_format == 2 ? 2 : 1;
  const int down = (chroma_format == 1 ? 2 : 1) * (set.fields ? 2 : 1);
  const std::int64_t shown_width = width - across * (margins[0] + margins[1]);
  const std::int64_t shown_height = height - down * (margins[2] + margins[3]);
  if (!in.good() || std::min(shown_width, shown_height) <= 0 || std::max(width, height) > 1 << 20) {
    return std::nullopt;
  }
  set.corner = {static_cast<int>(across * margins[0]), static_cast<int>(down * margins[2])};
  set.size = {static_cast<int>(shown_width), static_cast<int>(shown_height)};
  return set;
}

}  // namespace

std::vector<std::uint8_t> unescape(Bytes unit) {
  std::vector<std::uint8_t> plain;
  plain.reserve(unit.size());
  for (std::size_t i = 0; i < unit.size(); ++i) {
    const bool escape = i >= 2 && unit[i] == 3 && unit[i - 1] == 0 && unit[i - 2] == 0;
    if (!escape) plain.push_back(unit[i]);
  }
  return plain;
}

// H.264, 7.3.2.1.1.
std::optional<Sps> read_h264_sps(Bytes unit) {
  constexpr std::array kHighProfiles{44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244};
  NalReader in(unit);
  in.skip(8);
  const std::int64_t profile = in.bits(8);
  in.skip(16);  // Constraints and level.
  Sps set{.id = in.number()};
  std::int64_t chroma_format = 1;
  if (std::ranges::count(kHighProfiles, profile) > 0) {
    chroma_format = in.number();
    const bool full_chroma = chroma_format == 3;
    set.separate_planes = full_chroma && in.flag();
    set.chroma = chroma_format != 0 && !set.separate_planes;
    in.skip_numbers(2);  // Bit depths.
    in.skip(1);
    const int lists = !in.flag() ? 0 : full_chroma ? 12 : 8;
    for (int i = 0; i < lists; ++i) {
      if (in.flag()) skip_scaling_list(in, i < 6 ? 16 : 64);
    }
  }
  set.frame_num_bits = in.number() + 4;
  if (const std::int64_t order_type = in.number(); order_type == 0) {
    set.order_bits = in.number() + 4;
  } else if (order_type == 1) {
    set.order_deltas = !in.flag();
    in.skip_numbers(2);
    in.skip_numbers(in.number());
  }
  set.reference_frames = in.number();
  set.allows_gaps = in.flag();
  const std::int64_t width = 16 * (in.number() + 1);
  const std::int64_t height = 16 * (in.number() + 1);
  set.fields = !in.flag();
  set.mbaff = set.fields && in.flag();
  in.skip(1);
  return read_window(in, width, set.fields ? 2 * height : height, chroma_format, set);
}

std::optional<Sps> read_hevc_sps(Bytes unit) {
  NalReader in(unit);
  return read_hevc_sps(in);
}

// H.265, 7.3.2.2.1 and 7.3.3.
std::optional<Sps> read_hevc_sps(NalReader& in) {
  constexpr std::size_t kProfileBits = 88;
  constexpr std::size_t kBitsBeforeSource = 40;
  constexpr std::size_t kLevelBits = 8;
  in.skip(16 + 4);
  const int sub_layers = static_cast<int>(in.bits(3)) + 1;
  in.skip(1 + kBitsBeforeSource);
  const bool interlaced_source = in.bits(2) == 0b01;  // Not progressive, and interlaced.
  in.skip(kProfileBits - kBitsBeforeSource - 2 + kLevelBits);
  std::size_t more = sub_layers > 1 ? 2 * (9 - sub_layers) : 0;
  for (int i = 1; i < sub_layers; ++i) {
    if (in.flag()) more += kProfileBits;
    if (in.flag()) more += kLevelBits;
  }
  in.skip(more);
  Sps set{.interlaced_source = interlaced_source, .sub_layers = sub_layers, .id = in.number()};
  const std::int64_t chroma_format = in.number();
  set.separate_planes = chroma_format == 3 && in.flag();
  const std::int64_t width = in.number();
  const std::int64_t height = in.number();
  return read_window(in, width, height, chroma_format, set);
}

}  // namespace reelfeed
