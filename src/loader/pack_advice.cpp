#include "loader/pack_advice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ops/op.hpp"
#include "reelfeed/store.hpp"

namespace reelfeed {
namespace {

constexpr int kUsualPackedSize = 256;

/// The shorter side that gives the operations all the pixels that they use. It is 0 if they depend
/// on the video's own size, as a crop does that comes before any resize.
int size_to_pack(const LoaderOptions& options) {
  for (const Op& op : parse_ops(options.frames.ops, true)) {
    const auto [least, most] = std::minmax(op.size.width, op.size.height);
    double side = least > 0 ? least : most;
    switch (op.kind) {
      case Op::Kind::resize:
      case Op::Kind::fit:
      case Op::Kind::cover: break;
      case Op::Kind::random_resized_crop: side = side * 8 / 7; break;  // As 256 is to 224.
      case Op::Kind::random_resize: side = op.ranges.at(0).most; break;
      case Op::Kind::crop:
      case Op::Kind::random_crop:
      case Op::Kind::pad:
      case Op::Kind::border:
      case Op::Kind::smart_resize: return 0;
      default: continue;
    }
    return std::max(kUsualPackedSize, 2 * static_cast<int>(std::ceil(side / 2)));
  }
  return 0;
}

std::string shell_word(const std::string& text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@";
  if (text.find_first_not_of(kPlain) == std::string::npos) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

/// The one input or else the deepest folder that holds the videos, by some rows spread evenly.
std::string input_to_pack(const LoaderOptions& options, const Catalog& catalog) {
  constexpr std::int64_t kRowsLookedAt = 1000;
  if (options.inputs.size() == 1) return admit_url(options.inputs[0]);
  std::string common(catalog.name(0));
  for (std::int64_t i = 1; i <= kRowsLookedAt; ++i) {
    const std::string name(catalog.name((catalog.rows() - 1) * i / kRowsLookedAt));
    common.erase(std::ranges::mismatch(common, name).in1, common.end());
  }
  common.resize(common.rfind('/') + 1);
  return common.empty() ? "." : common;
}

}  // namespace

std::string pack_command_for(const LoaderOptions& options, const Catalog& catalog,
                             const LoaderStats& stats, int shorter_side) {
  // A packed video takes fewer than two pictures for each one of a typical clip.
  constexpr double kPackedPicturesPerWanted = 2;
  constexpr double kLeastGain = 1.5;
  if (stats.pictures == 0) return "";
  const int size = size_to_pack(options);
  const double shrinking = size > 0 ? std::max(1.0, 1.0 * shorter_side / size) : 1;
  const double per_wanted =
      static_cast<double>(stats.decoded_pictures) / static_cast<double>(stats.pictures);
  const double gain = shrinking * shrinking * std::max(1.0, per_wanted / kPackedPicturesPerWanted);
  if (gain < kLeastGain) return "";
  return fmt::format(
      "reelfeed pack {} -o packed/ --size {}{}", shell_word(input_to_pack(options, catalog)), size,
      options.frames.stream > 0 ? fmt::format(" --stream {}", options.frames.stream) : "");
}

}  // namespace reelfeed
