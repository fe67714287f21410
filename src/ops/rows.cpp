#include "ops/rows.hpp"

#include <algorithm>
#include <cstring>

#include "core/arithmetic.hpp"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/rows.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace reelfeed::rows::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;

const char* instruction_set() { return hwy::TargetName(HWY_TARGET); }

int lane_count() { return static_cast<int>(hn::Lanes(Floats())); }

HWY_INLINE Vector load(const float* at) { return hn::LoadU(Floats(), at); }
HWY_INLINE Vector all(float value) { return hn::Set(Floats(), value); }
HWY_INLINE void store(Vector value, float* at) { hn::StoreU(value, Floats(), at); }

template <typename Sample>
HWY_INLINE Vector load_samples(const std::uint8_t* row, int x) {
  const auto raw =
      hn::LoadU(hn::Rebind<Sample, Floats>(), reinterpret_cast<const Sample*>(row) + x);
  return hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), raw));
}

/// Rounds to nearest and saturates.
template <typename Sample>
HWY_INLINE auto narrow(Vector value) {
  return hn::DemoteTo(hn::Rebind<Sample, Floats>(), hn::NearestInt(value));
}

template <typename Sample>
HWY_INLINE void store_samples(Vector value, std::uint8_t* row, int x) {
  hn::StoreU(narrow<Sample>(value), hn::Rebind<Sample, Floats>(),
             reinterpret_cast<Sample*>(row) + x);
}

template <typename Sample>
void vertical_of(std::span<const WeightedRow> source, int count, float* HWY_RESTRICT out) {
  const int n = lane_count();
  int x = 0;
  for (; x + 4 * n <= count; x += 4 * n) {
    Vector a = all(0);
    Vector b = a;
    Vector c = a;
    Vector d = a;
    for (const WeightedRow& row : source) {
      const Vector weight = all(row.weight);
      a = hn::MulAdd(weight, load_samples<Sample>(row.samples, x), a);
      b = hn::MulAdd(weight, load_samples<Sample>(row.samples, x + n), b);
      c = hn::MulAdd(weight, load_samples<Sample>(row.samples, x + 2 * n), c);
      d = hn::MulAdd(weight, load_samples<Sample>(row.samples, x + 3 * n), d);
    }
    store(a, out + x);
    store(b, out + x + n);
    store(c, out + x + 2 * n);
    store(d, out + x + 3 * n);
  }
  // The last vector overlaps the one before, so that nothing past the row is read.
  for (; x < count && count >= n; x += n) {
    const int at = std::min(x, count - n);
    Vector sum = all(0);
    for (const WeightedRow& row : source) {
      sum = hn::MulAdd(all(row.weight), load_samples<Sample>(row.samples, at), sum);
    }
    store(sum, out + at);
  }
  for (; x < count; ++x) {
    out[x] = 0;
    for (const WeightedRow& row : source) {
      out[x] += row.weight * reinterpret_cast<const Sample*>(row.samples)[x];
    }
  }
}

void vertical(std::span<const WeightedRow> source, bool deep, int count, float* out) {
  deep ? vertical_of<std::uint16_t>(source, count, out)
       : vertical_of<std::uint8_t>(source, count, out);
}

void horizontal(const Horizontal& filter, const float* HWY_RESTRICT in, float* HWY_RESTRICT out) {
  const int n = lane_count();
  const int taps = filter.taps;
  const float* weights = filter.weights.data();
  if (filter.method == Horizontal::Method::permute) {
    const std::int32_t* lanes = filter.lanes.data();
    for (const int first : filter.first) {
      const auto pick = hn::SetTableIndices(Floats(), lanes);
      Vector sum = all(0);
      for (int t = 0; t < taps; ++t, weights += n) {
        sum = hn::MulAdd(load(weights), hn::TableLookupLanes(load(in + first + t), pick), sum);
      }
      store(sum, out);
      out += n;
      lanes += n;
    }
    return;
  }
  const hn::CappedTag<float, 8> narrow_tag;
  const int step = static_cast<int>(hn::Lanes(narrow_tag));
  for (const int first : filter.first) {
    auto sum = hn::Zero(narrow_tag);
    for (int t = 0; t < taps; t += step, weights += step) {
      sum = hn::MulAdd(hn::LoadU(narrow_tag, weights), hn::LoadU(narrow_tag, in + first + t), sum);
    }
    *out++ = hn::GetLane(hn::SumOfLanes(narrow_tag, sum));
  }
}

void mix(float a, const float* x, float b, const float* y, float c, int count, float* out) {
  for (int i = 0; i < count; i += lane_count()) {
    store(hn::MulAdd(all(a), load(x + i), hn::MulAdd(all(b), load(y + i), all(c))), out + i);
  }
}

void mix_to_samples(float a, const float* x, float b, const float* y, float c, int count, int depth,
                    std::uint8_t* HWY_RESTRICT out) {
  const Vector most = all(static_cast<float>((1 << depth) - 1));
  for (int i = 0; i < count; i += lane_count()) {
    const Vector sum = hn::MulAdd(all(a), load(x + i), hn::MulAdd(all(b), load(y + i), all(c)));
    depth > 8 ? store_samples<std::uint16_t>(hn::Min(sum, most), out, i)
              : store_samples<std::uint8_t>(sum, out, i);
  }
}

HWY_INLINE Vector affine_row(const Affine& map, int i, Vector a, Vector b, Vector c) {
  const Vector last = hn::MulAdd(all(map.m[i][2]), c, all(map.m[i][3]));
  return hn::MulAdd(all(map.m[i][0]), a, hn::MulAdd(all(map.m[i][1]), b, last));
}

HWY_INLINE void apply(const Affine& map, Vector& a, Vector& b, Vector& c) {
  const Vector first = affine_row(map, 0, a, b, c);
  const Vector second = affine_row(map, 1, a, b, c);
  c = affine_row(map, 2, a, b, c);
  a = first;
  b = second;
}

HWY_INLINE Vector clamp(Vector value) { return hn::Min(hn::Max(value, all(0)), all(255)); }

Vector power(Vector value, float exponent) {
  const Vector log = hn::Log(Floats(), hn::Max(value, all(1e-30F)));
  const Vector result = hn::Exp(Floats(), hn::Max(hn::Mul(log, all(exponent)), all(-80)));
  return hn::IfThenZeroElse(hn::Le(value, all(0)), result);
}

HWY_INLINE Vector times(Vector value, float factor) { return hn::Mul(value, all(factor)); }

HWY_INLINE Vector raise(Vector value, float exponent) {
  return times(power(times(value, 1.0F / 255), exponent), 255);
}

/// The coefficients are those of the highest power first.
template <typename... Rest>
HWY_INLINE Vector polynomial(Vector x, float first, Rest... rest) {
  Vector sum = all(first);
  ((sum = hn::MulAdd(sum, x, all(rest))), ...);
  return sum;
}

HWY_INLINE Vector square(Vector value) { return hn::Mul(value, value); }
HWY_INLINE Vector fourth_root(Vector value) { return hn::Sqrt(hn::Sqrt(value)); }

// The curves of pixel_math.hpp as minimax polynomials, which cost a fraction of Log and Exp. Roots
// first straighten what is steep near black. Each is within about 3e-5 of its curve.

HWY_INLINE Vector pq_light(Vector level) {
  const Vector x = hn::MulAdd(hn::Sqrt(times(level, 1.0F / 255)), all(2), all(-1));
  return square(
      square(polynomial(x, 0.08006962F, -0.015462709F, -0.0474404F, 0.102027565F, 0.1113104F,
                        0.12650481F, 0.22652122F, 0.3639674F, 0.5218591F, 0.6665686F, 0.3789267F)));
}

HWY_INLINE Vector hlg_light(Vector level) {
  const Vector x = hn::MulAdd(level, all(4.0F / 255), all(-3));
  const Vector high = polynomial(x, 0.0004790223F, 0.0026649619F, 0.010796817F, 0.038298815F,
                                 0.10980959F, 0.23573935F, 0.33724684F, 0.2649623F);
  return hn::IfThenElse(hn::Le(level, all(127.5F)), times(square(level), 1.0F / (3 * 255 * 255)),
                        high);
}

HWY_INLINE Vector fifth_root(Vector value) {
  return polynomial(hn::Sqrt(fourth_root(value)), -0.09449953F, 0.3746315F, -0.6854229F, 1.2167488F,
                    0.19520746F, -0.006689795F);
}

HWY_INLINE Vector sdr_level(Vector light) {
  const Vector gamma = polynomial(fourth_root(light), 0.09816882F, -0.42734545F, 0.8114783F,
                                  -0.9531331F, 1.3541514F, 0.119987376F, -0.0033032626F);
  return times(hn::Min(gamma, times(light, hdr::kToeSlope)), 255);
}

/// Some pixels of a row, which stay in the first-level cache while point operations sweep them. In
/// one long loop, each vector would wait for its own roots and quotients; short loops overlap them.
class Strip {
 public:
  static constexpr int kPixels = 256;

  Strip(int left, int y, int count) : left_(left), y_(y), count_(count) {}

  HWY_INLINE Vector at(int channel, int x) const { return load(&values_[channel][x]); }

  HWY_INLINE void set(int x, Vector a, Vector b, Vector c) {
    store(a, &values_[0][x]), store(b, &values_[1][x]), store(c, &values_[2][x]);
  }

  template <typename Change>
  HWY_INLINE void change_samples(Change change) {
    for (auto& channel : values_) {
      for (int x = 0; x < count_; x += lane_count()) store(change(load(&channel[x])), &channel[x]);
    }
  }

  /// `change` also gets the channel.
  template <typename Change>
  HWY_INLINE void change_channels(Change change) {
    for (int c = 0; c < 3; ++c) {
      for (int x = 0; x < count_; x += lane_count()) store(change(at(c, x), c), &values_[c][x]);
    }
  }

  /// Sets the pixels that are inside `area`, or those outside it, to `colour(x, y)`.
  template <typename Colour>
  HWY_INLINE void fill(Rectangle area, bool inside, Colour colour) {
    const bool meets = y_ >= area.top && y_ < area.bottom;
    const int from = meets ? std::clamp(area.left - left_, 0, count_) : 0;
    const int to = meets ? std::clamp(area.right - left_, from, count_) : 0;
    const auto set_run = [&](int first, int stop) HWY_ATTR {
      for (int x = first; x < stop; ++x) {
        const Pixel p = colour(left_ + x, y_);
        values_[0][x] = p.a, values_[1][x] = p.b, values_[2][x] = p.c;
      }
    };
    if (inside) return set_run(from, to);
    set_run(0, from);
    set_run(to, count_);
  }

  template <typename Change>
  HWY_INLINE void change_pixels(Change change) {
    for (int x = 0; x < count_; x += lane_count()) {
      Vector a = at(0, x);
      Vector b = at(1, x);
      Vector c = at(2, x);
      change(a, b, c);
      set(x, a, b, c);
    }
  }

 private:
  const int left_;
  const int y_;
  const int count_;
  std::array<std::array<float, kPixels>, 3> values_;
};

void map_tones(const PointOp op, Strip& strip) {
  using namespace hdr;
  if (op.kind == PointOp::Kind::pq) {
    strip.change_samples([](Vector v) HWY_ATTR { return pq_light(clamp(v)); });
  } else {
    strip.change_samples([](Vector v) HWY_ATTR { return hlg_light(clamp(v)); });
    strip.change_pixels([](Vector& a, Vector& b, Vector& c) HWY_ATTR {
      const Vector luma = hn::MulAdd(all(kLumaR), a, hn::MulAdd(all(kLumaG), b, times(c, kLumaB)));
      const Vector gain = times(fifth_root(luma), kNominalPeakNits / kUnitNits);
      a = hn::Mul(a, gain), b = hn::Mul(b, gain), c = hn::Mul(c, gain);
    });
  }
  strip.change_pixels([&op](Vector& a, Vector& b, Vector& c) HWY_ATTR {
    apply(op.affine, a, b, c);
    a = hn::Max(a, all(0)), b = hn::Max(b, all(0)), c = hn::Max(c, all(0));
    const Vector half_bend = all(0.5F * op.amount);
    const Vector shared = hn::MulAdd(half_bend, hn::Max(hn::Max(a, b), c), all(1));
    a = hn::Div(a, hn::MulAdd(half_bend, a, shared));
    b = hn::Div(b, hn::MulAdd(half_bend, b, shared));
    c = hn::Div(c, hn::MulAdd(half_bend, c, shared));
  });
  strip.change_samples([](Vector v) HWY_ATTR { return sdr_level(hn::Min(v, all(1))); });
}

/// As turn_hue() in pixel_math.hpp.
HWY_INLINE void turn_hues(float sixths, Vector& a, Vector& b, Vector& c) {
  a = clamp(a), b = clamp(b), c = clamp(c);
  const Vector most = hn::Max(hn::Max(a, b), c);
  const Vector chroma = hn::Sub(most, hn::Min(hn::Min(a, b), c));
  const Vector unless_red =
      hn::IfThenElse(hn::Eq(most, b), hn::MulAdd(all(2), chroma, hn::Sub(c, a)),
                     hn::MulAdd(all(4), chroma, hn::Sub(a, b)));
  const Vector hue =
      hn::MulAdd(all(sixths), chroma, hn::IfThenElse(hn::Eq(most, a), hn::Sub(b, c), unless_red));
  const auto channel = [&](float own_hue) HWY_ATTR {
    Vector away = hn::Abs(hn::NegMulAdd(all(own_hue), chroma, hue));
    away = hn::Min(away, hn::Abs(hn::NegMulAdd(all(6), chroma, away)));
    return hn::Sub(most, hn::Min(hn::Max(hn::Sub(away, chroma), all(0)), chroma));
  };
  a = channel(6), b = channel(2), c = channel(4);
}

void fill_area(const PointOp op, Strip& strip) {
  const bool erases = op.kind == PointOp::Kind::erase;
  const auto& m = op.affine.m;
  if (m[0][0] != 0 || m[1][1] != 0 || m[2][2] != 0) {
    strip.fill(op.area, erases, [&op](int x, int y) HWY_ATTR { return erased_pixel(op, x, y); });
  } else {
    const Pixel colour = op.affine({0, 0, 0});
    strip.fill(op.area, erases, [colour](int /*x*/, int /*y*/) HWY_ATTR { return colour; });
  }
}

void apply_point(const PointOp op, const Levels* levels, Strip& strip) {
  using Kind = PointOp::Kind;
  switch (op.kind) {
    case Kind::affine:
      return strip.change_pixels([&op](Vector& a, Vector& b, Vector& c) HWY_ATTR {
        a = clamp(a), b = clamp(b), c = clamp(c);
        apply(op.affine, a, b, c);
      });
    case Kind::power:
      return strip.change_samples([&op](Vector v) HWY_ATTR { return raise(clamp(v), op.amount); });
    case Kind::pq:
    case Kind::hlg: return map_tones(op, strip);
    case Kind::hue:
      return strip.change_pixels([&op](Vector& a, Vector& b, Vector& c)
                                     HWY_ATTR { turn_hues(op.amount, a, b, c); });
    case Kind::posterize:
      return strip.change_samples([&op](Vector v) HWY_ATTR {
        return times(hn::Floor(times(hn::Round(clamp(v)), 1 / op.amount)), op.amount);
      });
    case Kind::solarize:
      return strip.change_samples([&op](Vector v) HWY_ATTR {
        return hn::IfThenElse(hn::Ge(hn::Round(clamp(v)), all(op.amount)), hn::Sub(all(255), v), v);
      });
    case Kind::stretch:
      return strip.change_channels([levels](Vector v, int c) HWY_ATTR {
        return hn::MulAdd(all(levels->gain[c]), clamp(v), all(levels->offset[c]));
      });
    case Kind::lookup:
      return strip.change_channels([levels](Vector v, int c) HWY_ATTR {
        return hn::GatherIndex(Floats(), levels->table[c], hn::NearestInt(clamp(v)));
      });
    case Kind::pad:
    case Kind::erase: return fill_area(op, strip);
  }
}

/// Calls `put(x, a, b, c)` for each vector of shaded pixels. `math` is a copy, which the compiler
/// can keep in registers across the stores.
template <typename Put>
HWY_INLINE void shade_row(const PixelMath math, Rows in, int y, int count, bool to_rgb, Put put) {
  const auto finish = [&](int x, Vector a, Vector b, Vector c) HWY_ATTR {
    if (!to_rgb) {  // For RGB24 the output map is the identity, and the store saturates.
      a = clamp(a), b = clamp(b), c = clamp(c);
      apply(math.output, a, b, c);
    }
    put(x, a, b, c);
  };
  for (int left = 0; left < count; left += Strip::kPixels) {
    const int pixels = std::min(Strip::kPixels, count - left);
    Strip strip(left, y, pixels);
    for (int x = 0; x < pixels; x += lane_count()) {
      Vector a = load(in[0] + left + x);
      Vector b = load(in[1] + left + x);
      Vector c = load(in[2] + left + x);
      apply(math.input, a, b, c);
      math.point_count == 0 ? finish(left + x, a, b, c) : strip.set(x, a, b, c);
    }
    for (int i = 0; i < math.point_count; ++i) apply_point(math.points[i], math.levels, strip);
    for (int x = 0; x < pixels && math.point_count > 0; x += lane_count()) {
      finish(left + x, strip.at(0, x), strip.at(1, x), strip.at(2, x));
    }
  }
}

void shade_to_floats(const PixelMath& math, Rows in, int y, int count, std::array<float*, 3> out) {
  shade_row(math, in, y, count, false, [out](int x, Vector a, Vector b, Vector c) HWY_ATTR {
    store(a, out[0] + x);
    store(b, out[1] + x);
    store(c, out[2] + x);
  });
}

/// `convert` gives a vector of `Word`, the unsigned type of a sample's size.
template <typename Word, typename Convert>
HWY_INLINE void write_words(Rows in, int count, bool interleaved, std::array<std::uint8_t*, 3> out,
                            Convert convert) {
  const hn::Rebind<Word, Floats> words;
  const int n = lane_count();
  std::array<Word, std::size_t{3} * kRowSlack> spare{};
  for (std::ptrdiff_t x = 0; x < count; x += n) {
    const std::size_t rest = (count - x) * sizeof(Word);
    const bool whole = x + n <= count;
    for (int i = 0; i < (interleaved ? 1 : 3); ++i) {
      Word* to = reinterpret_cast<Word*>(out[i]) + (interleaved ? 3 * x : x);
      if (interleaved) {
        hn::StoreInterleaved3(convert(load(in[0] + x)), convert(load(in[1] + x)),
                              convert(load(in[2] + x)), words, whole ? to : spare.data());
      } else {
        hn::StoreU(convert(load(in[i] + x)), words, whole ? to : spare.data());
      }
      if (!whole) std::memcpy(to, spare.data(), interleaved ? 3 * rest : rest);
    }
  }
}

void write_pixels(Rows in, int count, SampleType type, bool interleaved,
                  std::array<std::uint8_t*, 3> out) {
  using Halves = hn::Rebind<std::uint16_t, Floats>;
  using Wholes = hn::RebindToUnsigned<Floats>;
  if (type == SampleType::u8) {
    write_words<std::uint8_t>(in, count, interleaved, out,
                              [](Vector v) HWY_ATTR { return narrow<std::uint8_t>(v); });
  } else if (type == SampleType::f32) {
    write_words<std::uint32_t>(in, count, interleaved, out,
                               [](Vector v) HWY_ATTR { return hn::BitCast(Wholes(), v); });
  } else {
    write_words<std::uint16_t>(in, count, interleaved, out, [type](Vector v) HWY_ATTR {
      if (type == SampleType::u16) return narrow<std::uint16_t>(v);
      if (type == SampleType::f16) {
        return hn::BitCast(Halves(), hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), v));
      }
      const auto bits = hn::BitCast(Wholes(), v);
      const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(Wholes(), 1));
      const auto rounded = hn::Add(bits, hn::Add(odd, hn::Set(Wholes(), 0x7FFF)));
      return hn::DemoteTo(Halves(), hn::BitCast(Ints(), hn::ShiftRight<16>(rounded)));
    });
  }
}

void shade_to_rgb24(const PixelMath& math, Rows in, int y, int count, std::uint8_t* out) {
  std::array<std::uint8_t, std::size_t{3} * kRowSlack> tail{};
  const std::ptrdiff_t whole = count - count % lane_count();
  std::uint8_t* spare = tail.data();
  shade_row(math, in, y, count, true, [=](std::ptrdiff_t x, Vector r, Vector g, Vector b) HWY_ATTR {
    hn::StoreInterleaved3(narrow<std::uint8_t>(r), narrow<std::uint8_t>(g), narrow<std::uint8_t>(b),
                          hn::Rebind<std::uint8_t, Floats>(), x < whole ? out + 3 * x : spare);
  });
  std::memcpy(out + 3 * whole, spare, 3 * (count - whole));
}

void halve(const float* HWY_RESTRICT in, float left_weight, int count, float* HWY_RESTRICT out) {
  const float right_weight = 0.5F - left_weight;
  out[0] = (left_weight + 0.5F) * in[0] + right_weight * in[1];
  for (std::ptrdiff_t i = 1; i < count; ++i) {
    out[i] = left_weight * in[2 * i - 1] + 0.5F * in[2 * i] + right_weight * in[2 * i + 1];
  }
}

}  // namespace reelfeed::rows::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reelfeed::rows {

HWY_EXPORT(instruction_set);
HWY_EXPORT(lane_count);
HWY_EXPORT(vertical);
HWY_EXPORT(horizontal);
HWY_EXPORT(mix);
HWY_EXPORT(mix_to_samples);
HWY_EXPORT(shade_to_floats);
HWY_EXPORT(write_pixels);
HWY_EXPORT(shade_to_rgb24);
HWY_EXPORT(halve);

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(instruction_set)(); }

Horizontal::Horizontal(const Filter& filter) : count(filter.count()), taps(filter.taps) {
  if (count == 0) return;
  const auto [lowest, highest] = std::ranges::minmax(filter.first);
  from = lowest;
  span = highest + taps - lowest;
  const int n = HWY_DYNAMIC_DISPATCH(lane_count)();
  bool copies = taps == 1;
  bool permutes = true;
  for (int i = 0; i < count; i += n) {
    const auto block = std::span(filter.first).subspan(i, std::min(n, count - i));
    const auto [low, high] = std::ranges::minmax(block);
    permutes = permutes && high - low < n;
    first.push_back(low - from);
    for (int k = 0; k < n; ++k) lanes.push_back(k < std::ssize(block) ? block[k] - low : 0);
  }
  for (int i = 0; i < count; ++i) {
    copies = copies && filter.first[i] == from + i && filter.weights[i] == 1;
  }
  if (copies) return;

  method = permutes ? Method::permute : Method::dot;
  if (!permutes) {
    taps = round_up(taps, 8);
    first = filter.first;
    for (int& position : first) position -= from;
  }
  weights.resize(static_cast<std::size_t>(round_up(count, n)) * taps);
  for (std::size_t i = 0; i < filter.first.size(); ++i) {
    for (int t = 0; t < filter.taps; ++t) {
      weights[permutes ? (i / n * taps + t) * n + i % n : i * taps + t] =
          filter.weights[i * filter.taps + t];
    }
  }
}

void vertical(std::span<const WeightedRow> source, bool deep, int count, float* out) {
  HWY_DYNAMIC_DISPATCH(vertical)(source, deep, count, out);
}

void horizontal(const Horizontal& filter, const float* in, float* out) {
  HWY_DYNAMIC_DISPATCH(horizontal)(filter, in, out);
}

void mix(float a, const float* x, float b, const float* y, float c, int count, float* out) {
  HWY_DYNAMIC_DISPATCH(mix)(a, x, b, y, c, count, out);
}

void mix_to_samples(float a, const float* x, float b, const float* y, float c, int count, int depth,
                    std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(mix_to_samples)(a, x, b, y, c, count, depth, out);
}

void shade_to_floats(const PixelMath& math, Rows in, int y, int count, std::array<float*, 3> out) {
  HWY_DYNAMIC_DISPATCH(shade_to_floats)(math, in, y, count, out);
}

void write_pixels(Rows in, int count, SampleType type, bool interleaved,
                  std::array<std::uint8_t*, 3> out) {
  HWY_DYNAMIC_DISPATCH(write_pixels)(in, count, type, interleaved, out);
}

void shade_to_rgb24(const PixelMath& math, Rows in, int y, int count, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(shade_to_rgb24)(math, in, y, count, out);
}

void halve(const float* in, float left_weight, int count, float* out) {
  HWY_DYNAMIC_DISPATCH(halve)(in, left_weight, count, out);
}

}  // namespace reelfeed::rows
#endif
