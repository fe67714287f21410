#include "ops/op.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/text.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

using Kind = Op::Kind;

struct Syntax {
  std::string_view name;
  Kind kind;
  std::string_view usage{};  ///< Empty if the operation takes no value.
  float least = 0;
  float most = 0;
  std::optional<float> usual{};  ///< If the value may be left out.
};

constexpr std::array<Syntax, 18> kSyntax{{
    {"invert", Kind::invert},
    {"gray", Kind::gray},
    {"resize", Kind::resize,
     "resize=WxH or resize=SHORTER_SIDE, with sides from 1 to 32768, or one of -1 to keep the "
     "shape"},
    {"crop", Kind::crop, "crop=WxH or crop=WxH+X+Y"},
    {"hflip", Kind::hflip},
    {"vflip", Kind::vflip},
    {"rotate", Kind::rotate, "rotate=DEGREES, a multiple of 90"},
    {"brightness", Kind::brightness, "brightness=F, from 0 to 100", 0, 100},
    {"contrast", Kind::contrast, "contrast=F, from 0 to 100", 0, 100},
    {"saturation", Kind::saturation, "saturation=F, from 0 to 100", 0, 100},
    {"gamma", Kind::gamma, "gamma=F, from 0.01 to 100", 0.01F, 100},
    {"blur", Kind::blur, "blur=SIGMA, from 0 to 100", 0, 100},
    {"sharpen", Kind::sharpen, "sharpen=F, from 0 to 100", 0, 100},
    {"tonemap", Kind::tonemap, "tonemap or tonemap=PEAK_NITS, from 250 to 10000", 250, 10000, 0},
    {"deinterlace", Kind::deinterlace},
    {"random_crop", Kind::random_crop, "random_crop=WxH"},
    {"random_resized_crop", Kind::random_resized_crop,
     "random_resized_crop=WxH or random_resized_crop=WxH:LEAST_AREA, from 0.001 to 1", 0.001F, 1},
    {"random_hflip", Kind::random_hflip, "random_hflip or random_hflip=CHANCE, from 0 to 1", 0, 1,
     0.5F},
}};

std::optional<Size> parse_pair(std::string_view text, char separator, int least) {
  const auto parts = split(text, separator);
  const int first = parse_number<int>(parts.front()).value_or(-1);
  const int second = parse_number<int>(parts.back()).value_or(-1);
  if (parts.size() != 2 || std::min(first, second) < least ||
      std::max(first, second) > kLongestSide) {
    return std::nullopt;
  }
  return Size{first, second};
}

std::optional<Op> parse_value(const Syntax& syntax, std::string_view value) {
  Op op{syntax.kind};
  if (op.kind == Kind::resize) {
    const bool free_width = value.starts_with("-1x");
    const bool free_height = !free_width && value.ends_with("x-1");
    const int side =
        parse_number<int>(value.substr(free_width ? 3 : 0, value.size() - (free_height ? 3 : 0)))
            .value_or(0);
    const Size one_side = free_width ? Size{-1, side} : Size{side, free_height ? -1 : 0};
    const auto size = side > 0 && side <= kLongestSide ? one_side : parse_pair(value, 'x', 1);
    if (!size) return std::nullopt;
    op.size = *size;
  } else if (op.kind == Kind::crop) {
    const std::size_t plus = value.find('+');
    const auto size = parse_pair(value.substr(0, plus), 'x', 1);
    if (plus != std::string_view::npos) op.corner = parse_pair(value.substr(plus + 1), '+', 0);
    if (!size || (plus != std::string_view::npos && !op.corner)) return std::nullopt;
    op.size = *size;
  } else if (op.kind == Kind::random_crop || op.kind == Kind::random_resized_crop) {
    const auto parts = split(value, ':');
    const auto size = parse_pair(parts[0], 'x', 1);
    op.amount = parts.size() > 1 ? parse_number<float>(parts[1]).value_or(-1) : 0.08F;
    const bool takes_area = op.kind == Kind::random_resized_crop;
    if (!size || parts.size() > (takes_area ? 2 : 1)) return std::nullopt;
    if (takes_area && (op.amount < syntax.least || op.amount > syntax.most)) return std::nullopt;
    op.size = *size;
  } else if (op.kind == Kind::rotate) {
    const auto degrees = parse_number<int>(value);
    if (!degrees || *degrees % 90 != 0) return std::nullopt;
    op.amount = static_cast<float>(*degrees / 90 & 3);
  } else {
    const auto amount = parse_number<float>(value);
    if (!amount || *amount < syntax.least || *amount > syntax.most) return std::nullopt;
    op.amount = *amount;
  }
  return op;
}

Op parse_op(std::string_view text, bool for_training) {
  const std::size_t equals = text.find('=');
  const std::string_view name = trim(text.substr(0, equals));
  const auto* syntax = std::ranges::find(kSyntax, name, &Syntax::name);
  if (syntax == kSyntax.end()) {
    std::vector<std::string_view> names;
    for (const Syntax& known : kSyntax) {
      if (for_training || !Op{known.kind}.is_random()) names.push_back(known.name);
    }
    throw UsageError(
        fmt::format("unknown operation '{}'; the operations are {}", name, fmt::join(names, ", ")));
  }
  if (Op{syntax->kind}.is_random() && !for_training) {
    throw UsageError(fmt::format("'{}': only a Loader has random operations", text));
  }
  const bool has_value = equals != std::string_view::npos;
  if (!has_value && syntax->usual) return {syntax->kind, *syntax->usual};
  if (syntax->usage.empty()) {
    if (has_value) throw UsageError(fmt::format("'{}': {} takes no value", text, name));
    return {syntax->kind};
  }
  const auto op = has_value ? parse_value(*syntax, trim(text.substr(equals + 1))) : std::nullopt;
  if (!op) throw UsageError(fmt::format("'{}': expected {}", text, syntax->usage));
  return *op;
}

}  // namespace

std::vector<Op> parse_ops(std::string_view list, bool for_training) {
  std::vector<Op> ops;
  for (const auto item : split(list, ',')) {
    if (!trim(item).empty()) ops.push_back(parse_op(trim(item), for_training));
  }
  return ops;
}

}  // namespace reelfeed
