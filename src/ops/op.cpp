#include "ops/op.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "core/text.hpp"
#include "ops/op_arguments.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

using Kind = Op::Kind;

constexpr Interval kSides{1, kLongestSide};
constexpr Interval kShares{0, 1};
constexpr Interval kFactors{0, 100};
constexpr Interval kShapes{0.001, 1000};
constexpr int kDeepestGroup = 8;

void read_resampling(OpArguments& in, Op& op, Interpolation usual = Interpolation::bilinear) {
  using enum Interpolation;
  constexpr std::array<std::pair<std::string_view, Interpolation>, 6> kNames{
      {{"bilinear", bilinear},
       {"bicubic", bicubic},
       {"lanczos", lanczos},
       {"area", area},
       {"nearest", nearest},
       {"nearest_floor", nearest_floor}}};
  const auto* named = std::ranges::find_if(kNames, [&](auto name) { return in.flag(name.first); });
  op.resampling = {named == kNames.end() ? usual : named->second, !in.flag("no_antialias")};
}

void read_warp_options(OpArguments& in, Op& op) {
  const bool bilinear = !in.flag("nearest") && in.flag("bilinear");
  op.resampling.interpolation = bilinear ? Interpolation::bilinear : Interpolation::nearest;
  op.fill = in.colour(in.option("fill"));
}

void read_resize(OpArguments& in, Op& op) {
  const std::string_view size = in.next().value_or("");
  if (size.starts_with("-1x")) {
    op.size = {-1, in.whole(size.substr(3), kSides)};
  } else if (size.ends_with("x-1")) {
    op.size = {in.whole(size.substr(0, size.size() - 3), kSides), -1};
  } else if (size.find('x') == std::string_view::npos) {
    op.size = {in.whole(size, kSides), 0};
    op.longest_side = in.whole(in.option("max"), kSides, 0);
  } else {
    op.size = in.pair(size);
  }
  op.only_shrinks = std::min(op.size.width, op.size.height) <= 0 && in.flag("shrink");
  op.like_torchvision = in.flag("torchvision");
  read_resampling(in, op);
}

void read_fit(OpArguments& in, Op& op) {
  op.size = in.pair(in.next());
  op.only_shrinks = op.kind == Kind::fit && in.flag("shrink");
  op.like_torchvision = op.kind == Kind::fit && in.flag("torchvision");
  read_resampling(in, op);
}

void read_smart_resize(OpArguments& in, Op& op) {
  const double multiple = in.whole(in.next(), {1, 4096});
  const double patch = multiple * multiple;
  const double most = in.whole(in.next(), {patch, kLargestArea});
  op.numbers = {multiple, most, in.number(in.next(), {0, most}, std::min(4 * patch, most))};
  read_resampling(in, op, Interpolation::bicubic);
}

void read_window(OpArguments& in, Op& op) {
  const std::string_view window = in.next().value_or("");
  const std::size_t plus = window.find('+');
  op.size = in.pair(window.substr(0, plus));
  if (plus != std::string_view::npos) op.corner = in.pair(window.substr(plus + 1), '+', 0);
}

void read_crop(OpArguments& in, Op& op) {
  read_window(in, op);
  in.require(op.kind == Kind::crop || !op.corner);
  if (op.corner) return;
  op.like_torchvision = op.kind == Kind::crop && in.flag("torchvision");
  op.pads_if_needed = in.flag("pad_if_needed");
  if (op.pads_if_needed) op.fill = in.colour(in.option("fill"));
}

void read_pad(OpArguments& in, Op& op) {
  read_window(in, op);
  op.fill = in.colour(in.next());
}

void read_border(OpArguments& in, Op& op) {
  const auto widths = split(in.next().value_or(""), '/');
  in.require(widths.size() == 1 || widths.size() == 4);
  for (std::size_t i = 0; i < 4; ++i) {
    op.numbers.push_back(in.whole(widths[i % widths.size()], {0, kLongestSide}));
  }
  op.fill = in.colour(in.next());
}

void read_rotate(OpArguments& in, Op& op) {
  const int degrees = in.whole(in.next(), {-0x1p31, 0x1p31});
  in.require(degrees % 90 == 0);
  op.amount = static_cast<float>(degrees / 90 & 3);
}

void read_posterize(OpArguments& in, Op& op) {
  op.amount = static_cast<float>(in.whole(in.next(), {0, 8}));
}

void read_random_resized_crop(OpArguments& in, Op& op) {
  op.size = in.pair(in.next());
  // Stored seeds give their crops only if this is rounded to a float.
  const double least = static_cast<float>(in.number(in.next(), {0.001, 1}, 0.08));
  op.ranges = {in.range(in.option("scale"), kFactors, {least, 1}),
               in.range(in.option("ratio"), kShapes, {3.0 / 4, 4.0 / 3})};
  op.like_torchvision = in.flag("torchvision");
  read_resampling(in, op);
}

void read_random_resize(OpArguments& in, Op& op) {
  const double least = in.whole(in.next(), kSides);
  op.ranges = {{least, static_cast<double>(in.whole(in.next(), {least, kLongestSide}))}};
  op.like_torchvision = in.flag("torchvision");
  read_resampling(in, op);
}

void read_random_affine(OpArguments& in, Op& op) {
  constexpr Interval kShears{-85, 85};
  in.require(in.has_next());
  op.ranges = {in.range_around(in.next(), 0, {-720, 720}),
               in.range_around(in.option("translate_x"), 0, {-1, 1}),
               in.range_around(in.option("translate_y"), 0, {-1, 1}),
               in.range_around(in.option("scale"), 1, {0.01, 100}),
               in.range_around(in.option("shear_x"), 0, kShears),
               in.range_around(in.option("shear_y"), 0, kShears)};
  read_warp_options(in, op);
}

void read_random_blur(OpArguments& in, Op& op) {
  op.ranges = {in.range(in.next(), kFactors, {0.1, 2})};
  if (const auto kernel = in.option("kernel")) {
    op.size = in.pair(kernel);
    in.require(op.size.width % 2 == 1 && op.size.height % 2 == 1 &&
               std::max(op.size.width, op.size.height) <= 701);
  }
}

void read_random_erase(OpArguments& in, Op& op) {
  op.amount = static_cast<float>(in.number(in.next(), kShares, 0.5));
  op.ranges = {in.range(in.option("scale"), kShares, {0.02, 0.33}),
               in.range(in.option("ratio"), kShapes, {0.3, 3.3})};
  op.fill = in.colour(in.option("fill"));
  op.noise = in.colour(in.option("noise"));
}

void read_color_jitter(OpArguments& in, Op& op) {
  in.require(in.has_next());
  for (int i = 0; i < 3; ++i) op.ranges.push_back(in.range_around(in.next(), 1, kFactors));
  op.ranges.push_back(in.range_around(in.next(), 0, {-0.5, 0.5}));
}

void read_rand_augment(OpArguments& in, Op& op) {
  const double bins = in.whole(in.option("bins"), {2, 1000}, 31);
  const double count = in.whole(in.next(), {0, 16}, 2);
  const double magnitude = in.number(in.next(), {0, bins - 1}, 9);
  in.require(magnitude < bins);
  op.numbers = {count, magnitude, bins};
  read_warp_options(in, op);
}

void read_random_choice(OpArguments& in, Op& op) {
  const bool weighted = in.has_next();
  for (std::size_t i = 0; i < op.group.size(); ++i) {
    op.numbers.push_back(weighted ? in.number(in.next(), {0, 1e9}) : 1);
  }
  in.require(std::reduce(op.numbers.begin(), op.numbers.end()) > 0);
}

struct Syntax {
  std::string_view name;
  Kind kind;
  std::string_view usage{};  ///< Empty if the operation takes no value.
  /// Without it, the value is one number, for Op::amount.
  void (*read)(OpArguments&, Op&) = nullptr;
  Interval allowed{};
  std::optional<double> usual{};  ///< If that number may be left out.
};

constexpr auto kSyntax = std::to_array<Syntax>({
    {"invert", Kind::invert},
    {"gray", Kind::gray},
    {"resize", Kind::resize,
     "resize=WxH or resize=SHORTER_SIDE, with sides from 1 to 32768, or one of -1 to keep the "
     "shape; then perhaps :bicubic, :lanczos, :area or :nearest, and :shrink if a side is free",
     read_resize},
    {"fit", Kind::fit, "fit=WxH[:INTERPOLATION][:shrink]", read_fit},
    {"cover", Kind::cover, "cover=WxH[:INTERPOLATION]", read_fit},
    {"smart_resize", Kind::smart_resize,
     "smart_resize=MULTIPLE:MAX_PIXELS[:MIN_PIXELS][:INTERPOLATION], where MAX_PIXELS is at least "
     "the square of MULTIPLE",
     read_smart_resize},
    {"crop", Kind::crop, "crop=WxH or crop=WxH+X+Y", read_crop},
    {"pad", Kind::pad, "pad=WxH[+X+Y][:VALUE], with a value from 0 to 255, or R/G/B", read_pad},
    {"border", Kind::border, "border=WIDTH[:VALUE] or border=LEFT/TOP/RIGHT/BOTTOM[:VALUE]",
     read_border},
    {"hflip", Kind::hflip},
    {"vflip", Kind::vflip},
    {"rotate", Kind::rotate, "rotate=DEGREES, a multiple of 90", read_rotate},
    {"brightness", Kind::brightness, "brightness=F, from 0 to 100", nullptr, kFactors},
    {"contrast", Kind::contrast, "contrast=F, from 0 to 100", nullptr, kFactors},
    {"saturation", Kind::saturation, "saturation=F, from 0 to 100", nullptr, kFactors},
    {"hue", Kind::hue, "hue=TURNS, from -0.5 to 0.5", nullptr, {-0.5, 0.5}},
    {"gamma", Kind::gamma, "gamma=F, from 0.01 to 100", nullptr, {0.01, 100}},
    {"blur", Kind::blur, "blur=SIGMA, from 0 to 100", nullptr, kFactors},
    {"sharpen", Kind::sharpen, "sharpen=F, from 0 to 100", nullptr, kFactors},
    {"sharpness", Kind::sharpness, "sharpness=F, from 0 to 100", nullptr, kFactors},
    {"posterize", Kind::posterize, "posterize=BITS, from 0 to 8", read_posterize},
    {"solarize", Kind::solarize, "solarize=LEVEL, from 0 to 256", nullptr, {0, 256}},
    {"autocontrast", Kind::autocontrast},
    {"equalize", Kind::equalize},
    {"tonemap",
     Kind::tonemap,
     "tonemap or tonemap=PEAK_NITS, from 250 to 10000",
     nullptr,
     {250, 10000},
     0},
    {"deinterlace", Kind::deinterlace},
    {"random_crop", Kind::random_crop, "random_crop=WxH[:pad_if_needed]", read_crop},
    {"random_resized_crop", Kind::random_resized_crop,
     "random_resized_crop=WxH or random_resized_crop=WxH:LEAST_AREA, from 0.001 to 1; then perhaps "
     ":scale=A..B, :ratio=A..B and an interpolation",
     read_random_resized_crop},
    {"random_resize", Kind::random_resize,
     "random_resize=LEAST:MOST[:INTERPOLATION], for the shorter side", read_random_resize},
    {"random_hflip", Kind::random_hflip, "random_hflip or random_hflip=CHANCE, from 0 to 1",
     nullptr, kShares, 0.5},
    {"random_vflip", Kind::random_vflip, "random_vflip or random_vflip=CHANCE, from 0 to 1",
     nullptr, kShares, 0.5},
    {"random_affine", Kind::random_affine,
     "random_affine=DEGREES[:translate_x=F][:translate_y=F][:scale=F][:shear_x=DEGREES]"
     "[:shear_y=DEGREES][:bilinear][:fill=VALUE], where each number may be a range A..B, and a "
     "shear is at most 85",
     read_random_affine},
    {"random_gray", Kind::random_gray, "random_gray or random_gray=CHANCE, from 0 to 1", nullptr,
     kShares, 0.1},
    {"random_blur", Kind::random_blur,
     "random_blur[=SIGMA..SIGMA][:kernel=WxH], with sigmas up to 100 and odd sides up to 701",
     read_random_blur},
    {"random_erase", Kind::random_erase,
     "random_erase[=CHANCE][:scale=A..B][:ratio=A..B][:fill=VALUE][:noise=DEVIATION]",
     read_random_erase},
    {"color_jitter", Kind::color_jitter,
     "color_jitter=BRIGHTNESS[:CONTRAST[:SATURATION[:HUE]]], each the greatest change or a range "
     "A..B, with a hue up to 0.5",
     read_color_jitter},
    {"rand_augment", Kind::rand_augment,
     "rand_augment=COUNT:MAGNITUDE[:bins=31][:bilinear][:fill=VALUE], with a count up to 16 and a "
     "magnitude below the bins",
     read_rand_augment},
    {"random_apply", Kind::random_apply, "random_apply=CHANCE(OPERATION,...)", nullptr, kShares,
     0.5},
    {"random_choice", Kind::random_choice,
     "random_choice(OPERATION,...) or random_choice=WEIGHT:...(OPERATION,...)", read_random_choice},
});

const Syntax& find_syntax(std::string_view name, bool for_training) {
  const auto* syntax = std::ranges::find(kSyntax, name, &Syntax::name);
  if (syntax != kSyntax.end()) return *syntax;
  std::vector<std::string_view> names;
  for (const Syntax& known : kSyntax) {
    if (for_training || !Op{known.kind}.is_random()) names.push_back(known.name);
  }
  throw UsageError(
      fmt::format("unknown operation '{}'; the operations are {}", name, fmt::join(names, ", ")));
}

/// The parts between those commas that are outside parentheses.
std::vector<std::string_view> split_operations(std::string_view list) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < list.size() && depth >= 0; ++i) {
    depth += list[i] == '(' ? 1 : list[i] == ')' ? -1 : 0;
    if (depth > kDeepestGroup) {
      throw UsageError(fmt::format("operations are nested more than {} deep", kDeepestGroup));
    }
    if (list[i] != ',' || depth > 0) continue;
    items.push_back(trim(list.substr(start, i - start)));
    start = i + 1;
  }
  if (depth != 0) throw UsageError(fmt::format("'{}': the parentheses do not match", list));
  items.push_back(trim(list.substr(start)));
  std::erase(items, "");
  return items;
}

Op parse_op(std::string_view text, bool for_training) {
  const std::size_t opening = text.find('(');
  const bool has_group = opening != std::string_view::npos;
  const std::string_view head = text.substr(0, opening);
  const std::size_t name_end = head.find_first_of("=:");
  const Syntax& syntax = find_syntax(trim(head.substr(0, name_end)), for_training);
  Op op{syntax.kind};
  if (op.is_random() && !for_training) {
    throw UsageError(fmt::format("'{}': only a Loader has random operations", text));
  }
  OpArguments in(
      name_end == std::string_view::npos ? OpArguments::Text() : head.substr(name_end + 1),
      syntax.usage.empty() ? fmt::format("'{}': {} takes no value", text, syntax.name)
                           : fmt::format("'{}': expected {}", text, syntax.usage));
  in.require(has_group == (op.kind == Kind::random_apply || op.kind == Kind::random_choice));
  if (has_group) {
    in.require(text.ends_with(')'));
    op.group = parse_ops(text.substr(opening + 1, text.size() - opening - 2), for_training);
    if (contains(op.group, Kind::tonemap) || contains(op.group, Kind::deinterlace)) {
      throw UsageError(fmt::format("'{}': tonemap and deinterlace cannot be random", text));
    }
  }
  if (syntax.read) {
    syntax.read(in, op);
  } else if (!syntax.usage.empty()) {
    op.amount = static_cast<float>(in.number(in.next(), syntax.allowed, syntax.usual));
  }
  in.require_all_used();
  return op;
}

}  // namespace

std::vector<Op> parse_ops(std::string_view list, bool for_training) {
  std::vector<Op> ops;
  for (const auto item : split_operations(list)) ops.push_back(parse_op(item, for_training));
  return ops;
}

}  // namespace reelfeed
