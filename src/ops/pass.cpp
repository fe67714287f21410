#include "ops/pass.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/arithmetic.hpp"
#include "ops/colour.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

using Kind = Op::Kind;

/// Above this, two passes of n taps cost a GPU less than one of n × n.
constexpr double kWidestSinglePassBlur = 1.0;
constexpr double kSharpenSigma = 1.0;

bool is_yuv420(const FrameFormat& format) {
  return format.model == Model::yuv && format.depth == 8 && format.chroma_shift_x == 1 &&
         format.chroma_shift_y == 1;
}

bool is_even_yuv420(const FrameFormat& format) {
  return is_yuv420(format) && format.size.width % 2 == 0 && format.size.height % 2 == 0;
}

bool changes_colour(Kind kind) {
  constexpr std::array kOthers{Kind::resize, Kind::crop,    Kind::hflip,      Kind::vflip,
                               Kind::rotate, Kind::tonemap, Kind::deinterlace};
  return std::ranges::count(kOthers, kind) == 0;
}

Rectangle rectangle_at(Size corner, Size size) {
  return {corner.width, corner.height, corner.width + size.width, corner.height + size.height};
}

/// Takes three random numbers to the operation's fill with its noise.
Affine fill_map(const Op& op) {
  Affine map{};
  for (int c = 0; c < 3; ++c) {
    map.m[c][c] = op.noise[c];
    map.m[c][3] = op.fill[c];
  }
  return map;
}

/// For the 16-bit RGB between passes.
Warp warp_of(const Op& op, Size size) {
  Warp warp{op.resampling.picks() ? Warp::Kind::nearest : Warp::Kind::bilinear,
            size.width,
            size.height,
            {257 * op.fill[0], 257 * op.fill[1], 257 * op.fill[2]},
            {}};
  const CoordinateMap to_source =
      CoordinateMap::shift(0.5, 0.5).then(op.map.inverse()).then(CoordinateMap::shift(-0.5, -0.5));
  for (int r = 0; r < 2; ++r) {
    for (int c = 0; c < 3; ++c) warp.m[r][c] = std::llround(to_source.m[r][c] * Warp::kOne);
  }
  return warp;
}

FieldMode fields_to_read(const Recipe& recipe) {
  if (recipe.keeps_fields) return FieldMode::own;
  const FieldOrder order = recipe.stream.field_order;
  if (order == FieldOrder::progressive || !contains(recipe.ops, Kind::deinterlace)) {
    return FieldMode::both;
  }
  return order == FieldOrder::top_first ? FieldMode::top : FieldMode::bottom;
}

/// Gathers operations into the present pass, and opens another when one cannot join it.
class Planner {
 public:
  Planner(const FrameFormat& source, const Geometry& geometry, const Recipe& recipe)
      : recipe_(recipe),
        draft_(source, fields_to_read(recipe)),
        geometry_(geometry),
        colour_(source.colour),
        maps_by_default_(!recipe.keeps_hdr && !contains(recipe.ops, Kind::tonemap)) {
    if (source.orientation.transpose) transpose();
    draft_.x.flip = source.orientation.flip_x;
    draft_.y.flip = source.orientation.flip_y;
  }

  void add(const Op& op) {
    geometry_ = geometry_after(geometry_, op);
    const Size out = geometry_.size;
    const double f = op.amount;
    if (maps_by_default_ && changes_colour(op.kind)) tonemap(0);
    switch (op.kind) {
      case Kind::invert: return invert();
      case Kind::gray: return point(ColourMap::saturation(0), true);
      case Kind::brightness: return point(ColourMap::scale(f), f <= 1);
      case Kind::contrast: return point(ColourMap::scale(f, 127.5 * (1 - f)), f <= 1);
      case Kind::saturation: return point(ColourMap::saturation(f), f <= 1);
      case Kind::gamma: return point({}, false, 1 / op.amount);
      case Kind::hue: return curve(PointOp::Kind::hue, 6 * (f - std::floor(f)));
      case Kind::posterize: return curve(PointOp::Kind::posterize, std::exp2(8 - f));
      case Kind::solarize: return curve(PointOp::Kind::solarize, f);
      case Kind::mean_contrast: return measure({Measurement::Kind::contrast, op.amount});
      case Kind::autocontrast: return measure({Measurement::Kind::autocontrast, 0});
      case Kind::equalize: return measure({Measurement::Kind::equalize, 0});
      case Kind::hflip: return flip_x();
      case Kind::vflip: return flip_y();
      case Kind::rotate: return rotate(static_cast<int>(op.amount));
      case Kind::crop: return crop(crop_corner(size(), op), out);
      case Kind::pad: return pad(op);
      case Kind::erase: return fill(PointOp::Kind::erase, op, crop_corner(size(), op), op.size);
      case Kind::resize: return resize(out, op.resampling);
      case Kind::warp: return warp(op);
      case Kind::blur: return blur(f, op.size);
      case Kind::sharpen: return sharpen(op.amount);
      case Kind::sharpness: return sharpness(op.amount);
      case Kind::tonemap: return tonemap(op.amount);
      default: return;  // The first pass deinterlaces, wherever that is in the list.
    }
  }

  std::vector<Pass> finish() {
    if (recipe_.size.area() > 0) fit({recipe_.size, recipe_.pixel_aspect});
    if (maps_by_default_) tonemap(0);
    recipe_.planar ? close_planar(*recipe_.planar) : close_packed();
    return std::move(passes_);
  }

 private:
  struct Draft {
    Draft(const FrameFormat& format, FieldMode fields)
        : source(format),
          x(format.size.width),
          y(format.size.height),
          input(ColourMap::samples_to_rgb(format)) {
      y.fields = fields;
    }

    bool stays_yuv() const { return source.model != Model::rgb && points.empty(); }

    FrameFormat source;
    bool transposed = false;
    Axis x;
    Axis y;
    ColourMap input;
    Warp warp{};
    Measurement measurement{};
    float unsharp = 0;
    Rectangle sharpened{};
    std::vector<PointOp> points;
    bool linear = true;  ///< The point operations so far give the same after a filter as before.
    bool maps_tones = false;
  };

  Size size() const { return {draft_.x.count, draft_.y.count}; }

  /// The draft's rectangles are in output pixels, so they move with the picture.
  template <typename Move>
  void move_rectangles(Move move) {
    draft_.sharpened = move(draft_.sharpened);
    for (PointOp& op : draft_.points) op.area = move(op.area);
  }

  void shift_rectangles(int x, int y) {
    move_rectangles([=](Rectangle r) {
      return Rectangle{r.left + x, r.top + y, r.right + x, r.bottom + y};
    });
  }

  void transpose() {
    if (draft_.warp.kind != Warp::Kind::none) next_pass();
    std::swap(draft_.x, draft_.y);
    draft_.transposed ^= true;
    move_rectangles([](Rectangle r) { return Rectangle{r.top, r.left, r.bottom, r.right}; });
  }

  void flip_x() {
    draft_.x.flip ^= true;
    move_rectangles([end = size().width](Rectangle r) {
      return Rectangle{end - r.right, r.top, end - r.left, r.bottom};
    });
  }

  void flip_y() {
    draft_.y.flip ^= true;
    move_rectangles([end = size().height](Rectangle r) {
      return Rectangle{r.left, end - r.bottom, r.right, end - r.top};
    });
  }

  void rotate(int quarter_turns) {
    for (int i = 0; i < quarter_turns; ++i) {
      transpose();
      flip_x();
    }
  }

  void crop(Size corner, Size size) {
    draft_.x.crop(corner.width, size.width);
    draft_.y.crop(corner.height, size.height);
    shift_rectangles(-corner.width, -corner.height);
  }

  void pad(const Op& op) {
    const Size picture = size();
    if (op.size == picture) return;
    if (draft_.points.size() == PixelMath::kMostPoints) next_pass();
    const Size corner = pad_corner(picture, op);
    draft_.x.pad(corner.width, op.size.width);
    draft_.y.pad(corner.height, op.size.height);
    shift_rectangles(corner.width, corner.height);
    fill(PointOp::Kind::pad, op, corner, picture);
  }

  void fill(PointOp::Kind kind, const Op& op, Size corner, Size size) {
    append({fill_map(op), 0, kind, rectangle_at(corner, size), op.noise_seed}, false);
  }

  /// The frame so far must be whole before it can be measured or warped, so these open a pass.
  void measure(Measurement measurement) {
    next_pass();
    draft_.measurement = measurement;
    const bool by_table = measurement.kind == Measurement::Kind::equalize;
    curve(by_table ? PointOp::Kind::lookup : PointOp::Kind::stretch, 0);
  }

  void warp(const Op& op) {
    next_pass();
    draft_.warp = warp_of(op, size());
    draft_.linear = false;
  }

  void fit(const Geometry& frame) {
    if (size() == frame.size && recipe_.medium != Medium::video) return;
    const Size inner = fitted_size(geometry_, frame);
    resize(inner, implied_resampling(recipe_.ops));
    if (inner == frame.size) return;
    next_pass();  // In the RGB between passes, 0 is black.
    // An even corner keeps the bars' chroma apart from the picture's.
    draft_.x.pad((frame.size.width - inner.width) / 4 * 2, frame.size.width);
    draft_.y.pad((frame.size.height - inner.height) / 4 * 2, frame.size.height);
  }

  /// If tone mapping was not asked for by name, a later resize may move before it, to share its
  /// pass.
  void tonemap(float peak_nits) {
    if (!colour_.is_hdr()) return;
    const bool pq = colour_.transfer == Colour::kPq;
    if (peak_nits == 0) peak_nits = pq ? recipe_.stream.peak_nits : hdr::kNominalPeakNits;
    if (draft_.points.size() == PixelMath::kMostPoints) next_pass();
    draft_.points.push_back({ColourMap::linear_to_bt709(colour_.primaries).rounded(),
                             hdr::bend(peak_nits), pq ? PointOp::Kind::pq : PointOp::Kind::hlg});
    draft_.maps_tones = true;
    draft_.linear &= maps_by_default_;
    colour_ = {};
  }

  /// Inverting commutes with clamping, so it folds into the colour matrix and YUV can stay YUV.
  void invert() {
    const ColourMap map = ColourMap::scale(-1, 255);
    if (!draft_.points.empty()) return point(map, true);
    draft_.input = draft_.input.then(map);
  }

  void append(const PointOp& op, bool linear) {
    if (draft_.points.size() == PixelMath::kMostPoints) next_pass();
    draft_.points.push_back(op);
    draft_.linear &= linear;
  }

  void point(const ColourMap& map, bool linear, float exponent = 0) {
    append({map.rounded(), exponent, exponent != 0 ? PointOp::Kind::power : PointOp::Kind::affine},
           linear);
  }

  void curve(PointOp::Kind kind, double amount) {
    append({{}, static_cast<float>(amount), kind}, false);
  }

  /// A resize may run on YUV, with one clamp after it; other filters see clamped RGB.
  void make_room_for_filter(bool needs_rgb) {
    if (draft_.x.filters() || draft_.y.filters() || !draft_.linear ||
        (needs_rgb && (draft_.source.model != Model::rgb || draft_.maps_tones))) {
      next_pass();
    }
  }

  /// Clamping an overshoot does not commute with any point operation.
  void expect_overshoot() { draft_.linear &= draft_.points.empty(); }

  void resize(Size to, Resampling resampling) {
    if (to == size()) return;
    if (resampling.overshoots()) expect_overshoot();
    make_room_for_filter(false);
    draft_.x.resize(to.width, resampling);
    draft_.y.resize(to.height, resampling);
  }

  /// `taps` is as Axis::blur_taps.
  void blur(double sigma, Size taps = {}) {
    if (sigma == 0) return;
    make_room_for_filter(true);
    draft_.x.sigma = sigma;
    draft_.x.blur_taps = taps.width;
    if (sigma > kWidestSinglePassBlur && (taps.width == 0 || taps.width > 9)) next_pass();
    draft_.y.sigma = sigma;
    draft_.y.blur_taps = taps.height;
  }

  void sharpen(float amount) {
    if (amount == 0) return;
    expect_overshoot();
    blur(kSharpenSigma);
    draft_.unsharp = amount;
    // It reaches over the pixels that only fill up a chroma sample.
    draft_.sharpened = {-4, -4, size().width + 4, size().height + 4};
  }

  /// Pillow's smoothing weighs a pixel 5 and its neighbours 1, so it is 9/13 of the way to their
  /// plain mean. It leaves the outermost pixels alone.
  void sharpness(float factor) {
    if (factor == 1) return;
    expect_overshoot();
    blur(std::numeric_limits<double>::infinity(), {3, 3});
    draft_.unsharp = (factor - 1) * 9 / 13;
    draft_.sharpened = {1, 1, size().width - 1, size().height - 1};
  }

  void next_pass() { next_pass({.size = size(), .model = Model::rgb, .depth = 16}); }

  void next_pass(const FrameFormat& between) {
    close(between, Layout::planar(between));
    draft_ = Draft(between, recipe_.keeps_fields ? FieldMode::own : FieldMode::both);
  }

  void close_packed() {
    const SampleType sample = recipe_.sample;
    close({.size = size(), .model = Model::rgb, .depth = sample == SampleType::u8 ? 8 : 16},
          Layout::packed_rgb(size(), bytes_of(sample)));
    passes_.back().sample = sample;
    if (is_float(sample)) {
      passes_.back().math.output =
          ColourMap::normalisation(recipe_.mean, recipe_.deviation).rounded();
    }
  }

  /// A pass through RGB writes RGB, or the commonest YUV. For other formats it writes 4:4:4, which
  /// a direct pass then subsamples.
  void close_planar(FrameFormat output) {
    if (output.colour.is_hdr() && output.colour.transfer != colour_.transfer) {
      throw UsageError(
          "its transfer is not that of the first frame, and an HDR video has only one; "
          "use --ops tonemap");
    }
    output.size = size();
    const bool whole_chroma = output.chroma_shift_x == 0 && output.chroma_shift_y == 0;
    const bool halved_chroma =
        is_yuv420(output) && output.colour.siting_y == 0.5F && !recipe_.keeps_fields;
    const bool common =
        output.model == Model::yuv && output.depth == 8 && (whole_chroma || halved_chroma);
    if (output.model != Model::rgb && !common && !draft_.stays_yuv()) {
      next_pass({.size = size(), .depth = 16, .colour = {output.matrix()}});
    }
    close(output, Layout::planar(output));
  }

  void close(const FrameFormat& output, const Layout& layout) {
    const Draft& d = draft_;
    Subsampling along_x{d.source.chroma_shift_x, d.source.colour.siting_x};
    Subsampling along_y{d.source.chroma_shift_y, d.source.colour.siting_y};
    if (d.transposed) std::swap(along_x, along_y);
    const int width = round_up(d.x.count, 1 << output.chroma_shift_x);
    const int height = round_up(d.y.count, 1 << output.chroma_shift_y);

    Pass& pass = passes_.emplace_back();
    pass.transposed = d.transposed;
    if (!d.transposed && d.x.only_crops() && d.y.only_crops() && d.warp.kind == Warp::Kind::none)
      pass.window = rectangle_at({d.x.start, d.y.start}, size());
    pass.direct = d.stays_yuv() && output.model != Model::rgb;
    pass.luma = {pixel_filter(d.x, {}, width), pixel_filter(d.y, {}, height)};
    pass.chroma = {along_x.shift == 0 ? pass.luma.x : pixel_filter(d.x, along_x, width),
                   along_y.shift == 0 ? pass.luma.y : pixel_filter(d.y, along_y, height)};
    if (pass.direct) {
      pass.extra = {chroma_filter(d.x, along_x, {output.chroma_shift_x, output.colour.siting_x}),
                    chroma_filter(d.y, along_y, {output.chroma_shift_y, output.colour.siting_y})};
    } else if (d.unsharp != 0) {
      Axis x = d.x;
      Axis y = d.y;
      x.sigma = y.sigma = 0;
      pass.extra = {pixel_filter(x, {}, width), pixel_filter(y, {}, height)};
    }
    const ColourMap to_output = ColourMap::rgb_to_samples(output);
    pass.math.input = (pass.direct ? d.input.then(to_output) : d.input).rounded();
    pass.warp = d.warp;
    pass.measurement = d.measurement;
    pass.math.unsharp = d.unsharp;
    pass.math.sharpened = d.sharpened;
    pass.math.point_count = static_cast<int>(d.points.size());
    std::ranges::copy(d.points, pass.math.points);
    pass.math.output = to_output.rounded();
    pass.math.left_weight = output.colour.siting_x == 0 ? 0.25F : 0;
    pass.output = output;
    pass.sample = output.depth > 8 ? SampleType::u16 : SampleType::u8;
    pass.layout = layout;
  }

  const Recipe& recipe_;
  Draft draft_;
  Geometry geometry_;
  Colour colour_;
  bool maps_by_default_;
  std::vector<Pass> passes_;
};

}  // namespace

StreamTraits StreamTraits::of(const Stream& stream) {
  StreamTraits traits{stream.format.size, stream.pixel_aspect, stream.field_order};
  // A broadcast switches between 4:3 and 16:9 without changing its size.
  constexpr std::array kWithoutAspect{"mpegts", "mpeg", "mpegvideo", "h264", "hevc"};
  if (std::ranges::count(kWithoutAspect, stream.container) > 0) traits.size = {};
  // The same order as in FFmpeg's tonemap filter.
  const Mastering& stated = stream.mastering;
  const float peak = stated.max_content_light > 0 ? static_cast<float>(stated.max_content_light)
                                                  : static_cast<float>(stated.max_luminance) / 1e4F;
  if (peak > 0) traits.peak_nits = std::clamp(peak, hdr::kUnitNits, hdr::kPqPeakNits);
  return traits;
}

bool is_crop_to_rgb24(const Pass& pass, const FrameFormat& source, const Frame& out) {
  return pass.window && !pass.direct && out.planes[0].step_bytes == 3 &&
         pass.math.point_count == 0 && is_even_yuv420(source);
}

bool is_whole_frame(const Pass& pass, const FrameFormat& source, const Frame& out) {
  return pass.window && pass.output.size == source.size &&
         (pass.direct ? is_even_yuv420(pass.output) && is_even_yuv420(source)
                      : is_crop_to_rgb24(pass, source, out));
}

bool is_long_separable(const Pass& pass, const FrameFormat& source) {
  return !pass.direct && pass.output.chroma_shift_x == 0 && source.model != Model::gray &&
         !pass.transposed && pass.math.unsharp == 0 && pass.warp.kind == Warp::Kind::none &&
         pass.luma.x.taps * pass.luma.y.taps > 4;
}

std::vector<Pass> plan_passes(const FrameFormat& source, const Recipe& recipe, Ratio own_aspect) {
  const Geometry geometry = Geometry::of(
      source, source.size == recipe.stream.size ? recipe.stream.pixel_aspect : own_aspect);
  Planner planner(source, geometry, recipe);
  for (const Op& op : recipe.plain_ops(geometry)) planner.add(op);
  return planner.finish();
}

}  // namespace reelfeed
