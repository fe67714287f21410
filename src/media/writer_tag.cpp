#include "media/writer_tag.hpp"

#include <fmt/core.h>

#include <string_view>

#include "core/text.hpp"
#include "media/mp4_header.hpp"

namespace reelfeed {
namespace {

constexpr std::string_view kWriterTagStart = "reelfeed 1, length ";

/// The text of the iTunes item for the encoding tool, if that is short.
std::string encoding_tool(HeaderTree& tree) {
  constexpr std::uint32_t kToolItem = 0xA9746F6F;  // "©too"
  constexpr std::int64_t kLongestTool = 80;
  const auto meta = tree.find(tree.root(), {box_type("moov"), box_type("udta"), box_type("meta")});
  const auto data =
      tree.find({meta.first + 4, meta.end}, {box_type("ilst"), kToolItem, box_type("data")});
  std::string text;
  for (auto at = data.first + 8; at < data.end && data.end - data.first <= kLongestTool; ++at)
    text += static_cast<char>(tree.number(at, 1));
  return text;
}

}  // namespace

std::string writer_tag(Ratio time_base, std::int64_t length) {
  return fmt::format("{}{} x {}/{} s", kWriterTagStart, length, time_base.num, time_base.den);
}

std::optional<WrittenTimes> read_written_times(HeaderTree& tree, HeaderTree::Part track) {
  const std::string tool = encoding_tool(tree);
  if (!tool.starts_with(kWriterTagStart)) return std::nullopt;
  const auto words = split(std::string_view(tool).substr(kWriterTagStart.size()), ' ');
  const auto terms = split(words.size() == 4 ? words[2] : "", '/');
  if (terms.size() != 2) return std::nullopt;
  const std::int64_t length = parse_number<std::int64_t>(words[0]).value_or(-1);
  const std::int64_t num = parse_number<std::int32_t>(terms[0]).value_or(0);
  const std::int64_t den = parse_number<std::int32_t>(terms[1]).value_or(0);

  const std::int64_t scale = track_time_scale(tree, track);
  if (num < 1 || den < 1 || scale < 1 || num * scale % den != 0) return std::nullopt;
  const std::int64_t resolution = num * scale / den;
  if (resolution > INT32_MAX || length < 0 || length > (1LL << 52) / resolution)
    return std::nullopt;
  return WrittenTimes{resolution, length * resolution};
}

}  // namespace reelfeed
