#include "ops/fixed_point.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/arithmetic.hpp"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/fixed_point.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

// A sample s enters as (s - 128) << 7. Multiplying by factor(f) gives f * (s - 128) << 5, for any
// |f| below 4, and results stay at that scale until they are rounded.
HWY_BEFORE_NAMESPACE();
namespace reelfeed::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR

namespace hn = hwy::HWY_NAMESPACE;
using Words = hn::CappedTag<std::int16_t, 32>;
using Octets = hn::Repartition<std::uint8_t, Words>;
using Vector = hn::Vec<Words>;

HWY_INLINE std::int16_t word(float value) {
  return static_cast<std::int16_t>(value + (value < 0 ? -0.5F : 0.5F));
}
HWY_INLINE Vector constant(float value) { return hn::Set(Words(), word(value)); }
HWY_INLINE Vector factor(float f) { return constant(f * 8192); }
HWY_INLINE Vector times(Vector a, Vector b) { return hn::MulFixedPoint15(a, b); }
HWY_INLINE Vector plus(Vector a, Vector b) { return hn::SaturatedAdd(a, b); }
HWY_INLINE Vector load(const std::int16_t* at) { return hn::LoadU(Words(), at); }
HWY_INLINE Vector centred(Vector samples) {
  return hn::ShiftLeft<7>(hn::Sub(samples, hn::Set(Words(), 128)));
}

/// The offset of one row of a map, for centred samples, with the half that rounds.
HWY_INLINE Vector offset(const Affine& map, int row) {
  return constant(32 * (map.row(row, {128, 128, 128}) + 0.5F));
}

/// Saturates both to bytes, and interleaves them.
HWY_INLINE auto zip(Vector even, Vector odd) {
  const Vector most = hn::Set(Words(), (256 << 5) - 1);
  const auto level = [&](Vector value)
                         HWY_ATTR { return hn::Min(hn::Max(value, hn::Zero(Words())), most); };
  return hn::BitCast(Octets(), hn::OrAnd(hn::ShiftRight<5>(level(even)),
                                         hn::ShiftLeft<3>(level(odd)), hn::Set(Words(), -256)));
}

/// Writes a vector of pixel pairs as RGB24. `mixed(i, odd)` gives channel i of one pixel of each.
template <typename Mixed>
HWY_INLINE void store_rgb24(Mixed mixed, std::uint8_t* to) {
#if HWY_TARGET == HWY_AVX2
  // Pixel p's channel i is byte (3p + i) % 16 of one of three blocks. So one shuffle puts all of a
  // channel in place, and the blocks are blends. That is half the work of the portable way.
  static constexpr auto kTables = [] {
    std::array<std::array<std::uint8_t, 16>, 6> tables{};
    for (int i = 0; i < 3; ++i) {
      for (int p = 0; p < 16; ++p) {
        tables[i][(3 * p + i) % 16] = p / 2 + p % 2 * 8;
        tables[3 + i][p] = p % 3 == i ? 255 : 0;
      }
    }
    return tables;
  }();
  const auto table = [](int i) HWY_ATTR { return hn::LoadDup128(Octets(), kTables[i].data()).raw; };
  const auto channel = [&](int i) HWY_ATTR {
    const __m256i packed = _mm256_packus_epi16(hn::ShiftRight<5>(mixed(i, false)).raw,
                                               hn::ShiftRight<5>(mixed(i, true)).raw);
    return _mm256_shuffle_epi8(packed, table(i));
  };
  const __m256i r = channel(0);
  const __m256i g = channel(1);
  const __m256i b = channel(2);
  const auto blend = [&](__m256i zero, __m256i one, __m256i two) HWY_ATTR {
    return _mm256_blendv_epi8(_mm256_blendv_epi8(zero, one, table(4)), two, table(5));
  };
  const __m256i first = blend(r, g, b);
  const __m256i second = blend(g, b, r);
  const __m256i third = blend(b, r, g);
  auto* out = reinterpret_cast<__m256i*>(to);
  _mm256_storeu_si256(out, _mm256_permute2x128_si256(first, second, 0x20));
  _mm256_storeu_si256(out + 1, _mm256_blend_epi32(third, first, 0xF0));
  _mm256_storeu_si256(out + 2, _mm256_permute2x128_si256(second, third, 0x31));
#else
  const auto channel = [&](int i) HWY_ATTR { return zip(mixed(i, false), mixed(i, true)); };
  hn::StoreInterleaved3(channel(0), channel(1), channel(2), Octets(), to);
#endif
}

/// `own`, moved towards `other` by a fraction of 32768.
HWY_INLINE Vector towards(Vector own, Vector other, Vector fraction) {
  return plus(own, times(hn::SaturatedSub(other, own), fraction));
}

/// Calls `step(x)` for vectors that cover `count` samples; the last may overlap the one before.
template <typename Step>
HWY_INLINE void sweep(std::ptrdiff_t count, Step step) {
  const auto n = static_cast<std::ptrdiff_t>(hn::Lanes(Words()));
  for (std::ptrdiff_t x = 0; x < count; x += n) step(std::min(x, count - n));
}

HWY_INLINE std::uint8_t* row_of(const Frame& frame, int plane, int y) {
  return frame.planes[plane].data + y * frame.planes[plane].pitch_bytes;
}

/// Interpolates a chroma plane down the columns, centred, and repeats the ends of the row.
HWY_INLINE void chroma_row(const Frame& in, int plane, const Filter& down, int y,
                           std::int16_t* out) {
  const std::ptrdiff_t count = in.format.size.width / 2;
  const int last_tap = down.taps - 1;
  const std::uint8_t* upper = row_of(in, plane, down.first[y]);
  const std::uint8_t* lower = row_of(in, plane, down.first[y] + last_tap);
  // Chroma sits at whole eighths of its rows, so 128ths are exact.
  const Vector from_lower = constant(128 * down.weights[y * down.taps + last_tap]);
  const Vector from_upper = hn::Sub(constant(128), from_lower);
  const hn::Rebind<std::uint8_t, Words> narrow;
  sweep(count, [&](std::ptrdiff_t x) HWY_ATTR {
    const Vector a = hn::Mul(hn::PromoteTo(Words(), hn::LoadU(narrow, upper + x)), from_upper);
    const Vector b = hn::Mul(hn::PromoteTo(Words(), hn::LoadU(narrow, lower + x)), from_lower);
    hn::StoreU(hn::Add(hn::Add(a, b), constant(-128 * 128)), Words(), out + x);
  });
  out[-1] = out[0];
  out[count] = out[count - 1];
}

/// Vectors cannot be members of arrays on all targets, so a map's factors are kept as numbers.
using Factors = std::array<std::array<std::int16_t, 4>, 3>;

HWY_INLINE Factors factors_of(const Affine& map) {
  Factors k{};
  for (int i = 0; i < 3; ++i) {
    for (int c = 0; c < 3; ++c) k[i][c] = hn::GetLane(factor(map.m[i][c]));
    k[i][3] = hn::GetLane(offset(map, i));
  }
  return k;
}

/// Calls `put(x, mixed)` for each vector of pixel pairs, where `mixed(i, odd)` gives row i of the
/// map for one pixel of each.
template <typename Put>
HWY_INLINE void pixel_row(const Factors k, const Frame& in, int y, const std::int16_t* u,
                          const std::int16_t* v, Put put) {
  const Vector left = constant(16384 * in.format.colour.siting_x);
  const Vector right = constant(16384 * (1 - in.format.colour.siting_x));
  const std::uint8_t* luma = row_of(in, 0, y);
  sweep(in.format.size.width / 2, [&](std::ptrdiff_t x) HWY_ATTR {
    const Vector pairs = hn::BitCast(Words(), hn::LoadU(Octets(), luma + 2 * x));
    put(x, [&](int i, bool odd) HWY_ATTR {
      const Words d;
      const auto chroma = [&](const std::int16_t* row, int c) HWY_ATTR {
        return times(towards(load(row + x), load(row + x + (odd ? 1 : -1)), odd ? right : left),
                     hn::Set(d, k[i][c]));
      };
      const Vector own = centred(hn::And(odd ? hn::ShiftRight<8>(pairs) : pairs, hn::Set(d, 255)));
      const Vector sum = plus(times(own, hn::Set(d, k[i][0])), hn::Set(d, k[i][3]));
      return plus(plus(sum, chroma(u, 1)), chroma(v, 2));
    });
  });
}

/// Whether the map is a standard one to RGB, whose rows weigh luma alike and have no U in red and
/// no V in blue.
HWY_INLINE bool is_standard(const Factors& k) {
  return k[0][1] == 0 && k[2][2] == 0 && std::ranges::all_of(k, [&](const auto& row) {
           return row[0] == k[0][0] && row[3] == k[0][3];
         });
}

/// Large frames are not in the cache, and the CPU's own prefetcher stops at each page's end.
HWY_INLINE void fetch_ahead(const std::uint8_t* luma, const std::uint8_t* rgb) {
  constexpr std::size_t kLineBytes = 64;
  __builtin_prefetch(luma + 2048);
  for (std::size_t i = 0; i < 3 * hn::Lanes(Octets()); i += kLineBytes) {
    __builtin_prefetch(rgb + 1024 + i, 1);
  }
}

/// pixel_row() to RGB24, for a standard map and chroma that sits on the left.
HWY_INLINE void standard_row(const Factors k, const Frame& in, int y, const std::int16_t* u,
                             const std::int16_t* v, std::uint8_t* out) {
  const Words d;
  const std::uint8_t* luma = row_of(in, 0, y);
  sweep(in.format.size.width / 2, [&](std::ptrdiff_t x) HWY_ATTR {
    const Vector pairs =
        hn::BitCast(d, hn::Xor(hn::LoadU(Octets(), luma + 2 * x), hn::Set(Octets(), 128)));
    const auto mixed = [&](int i, bool odd) HWY_ATTR {
      // Between two samples, their sum takes half the factor.
      const auto chroma = [&](const std::int16_t* row, int c) HWY_ATTR {
        return odd ? times(hn::Add(load(row + x), load(row + x + 1)),
                           hn::Set(d, static_cast<std::int16_t>(k[i][c] / 2)))
                   : times(load(row + x), hn::Set(d, k[i][c]));
      };
      const Vector own = odd ? hn::And(pairs, hn::Set(d, -256)) : hn::ShiftLeft<8>(pairs);
      Vector sum = hn::Add(hn::MulHigh(own, hn::Set(d, k[0][0])), hn::Set(d, k[0][3]));
      if (i != 0) sum = hn::Add(sum, chroma(u, 1));
      if (i != 2) sum = hn::Add(sum, chroma(v, 2));
      return sum;
    };
    store_rgb24(mixed, out + 6 * x);
    fetch_ahead(luma + 2 * x, out + 6 * x);
  });
}

HWY_INLINE void output_chroma(const Affine& map, int plane, float shift, const std::int16_t* u,
                              const std::int16_t* v, int count, std::uint8_t* out) {
  const std::ptrdiff_t side = shift < 0 ? -1 : 1;
  const Vector fraction = constant(32768 * std::abs(shift));
  const Vector from_u = factor(map.m[plane][1]);
  const Vector from_v = factor(map.m[plane][2]);
  const Vector base = offset(map, plane);
  const hn::Rebind<std::uint8_t, Words> narrow;
  sweep(count, [&](std::ptrdiff_t x) HWY_ATTR {
    const Vector sum = plus(times(towards(load(u + x), load(u + x + side), fraction), from_u),
                            times(towards(load(v + x), load(v + x + side), fraction), from_v));
    hn::StoreU(hn::DemoteTo(narrow, hn::ShiftRight<5>(plus(sum, base))), narrow, out + x);
  });
}

/// Copying or inverting without a change of colour space takes each sample x to x, or to k - x.
/// Returns false for any other map.
HWY_INLINE bool mirror_planes(const Affine& map, const Frame& in, const Frame& out) {
  const bool inverts = map.m[0][0] < 0;
  const auto near = [](float a, float b) { return std::abs(a - b) < 1e-4F; };
  for (int i = 0; i < 3; ++i) {
    const float k = map.m[i][3];
    if (!near(k, inverts ? std::clamp(std::round(k), 1.0F, 256.0F) : 0)) return false;
    for (int c = 0; c < 3; ++c) {
      if (!near(map.m[i][c], c != i ? 0 : inverts ? -1 : 1)) return false;
    }
  }
  if (in.format.size.width / 2 < static_cast<int>(hn::Lanes(Octets()))) return false;
  for (int i = 0; i < 3; ++i) {
    const auto [width, height] = in.format.plane_size(i);
    const int k = word(map.m[i][3]);
    const auto most = hn::Set(Octets(), std::min(k, 255));
    const auto rest = hn::Set(Octets(), k == 256 ? 1 : 0);
    const auto n = static_cast<std::ptrdiff_t>(hn::Lanes(Octets()));
    const bool flat = in.planes[i].pitch_bytes == width && out.planes[i].pitch_bytes == width;
    const std::ptrdiff_t length = std::ptrdiff_t{width} * (flat ? height : 1);
    for (int y = 0; y < (flat ? 1 : height); ++y) {
      const std::uint8_t* from = row_of(in, i, y);
      std::uint8_t* to = row_of(out, i, y);
      if (!inverts) {
        std::memcpy(to, from, length);
        continue;
      }
      const auto mirror = [&](std::ptrdiff_t x) HWY_ATTR {
        const auto v = hn::LoadU(Octets(), from + x);
        hn::StoreU(hn::SaturatedAdd(hn::SaturatedSub(most, v), rest), Octets(), to + x);
      };
      std::ptrdiff_t x = 0;
      for (; x + 4 * n <= length; x += 4 * n) {
        mirror(x), mirror(x + n), mirror(x + 2 * n), mirror(x + 3 * n);
      }
      for (; x < length; x += n) mirror(std::min(x, length - n));
    }
  }
  return true;
}

bool has_vectors() { return true; }

/// If the rows of `in` are wider than those of `out`, each is converted into `wide`, and copied
/// from the pixel `margin` on.
void run(const Pass& pass, const Frame& in, const Frame& out, std::int16_t* u, std::int16_t* v,
         std::uint8_t* wide, std::ptrdiff_t margin) {
  const Affine& map = pass.math.input;
  const auto [width, height] = in.format.size;
  const float shift = (out.format.colour.siting_x - in.format.colour.siting_x) / 2;
  const bool mixes = !pass.direct || map.m[0][1] != 0 || map.m[0][2] != 0;
  if (!mixes && shift == 0 && out.format.colour.siting_y == in.format.colour.siting_y &&
      mirror_planes(map, in, out))
    return;
  const Factors k = factors_of(map);
  const bool standard = in.format.colour.siting_x == 0 && is_standard(k);
  for (int y = 0; y < height; ++y) {
    if (mixes) {
      chroma_row(in, 1, pass.chroma.y, y, u);
      chroma_row(in, 2, pass.chroma.y, y, v);
    }
    std::uint8_t* row = row_of(out, 0, y);
    if (!pass.direct) {
      std::uint8_t* rgb = width > out.format.size.width ? wide : row;
      const auto put = [rgb](std::ptrdiff_t x, auto mixed)
                           HWY_ATTR { store_rgb24(mixed, rgb + 6 * x); };
      standard ? standard_row(k, in, y, u, v, rgb) : pixel_row(k, in, y, u, v, put);
      if (rgb != row) std::memcpy(row, rgb + 3 * margin, std::size_t{3} * out.format.size.width);
      continue;
    }
    pixel_row(k, in, y, u, v, [row](std::ptrdiff_t x, auto mixed) HWY_ATTR {
      hn::StoreU(zip(mixed(0, false), mixed(0, true)), Octets(), row + 2 * x);
    });
    if (y % 2 != 0) continue;
    chroma_row(in, 1, pass.extra.y, y / 2, u);
    chroma_row(in, 2, pass.extra.y, y / 2, v);
    for (const int plane : {1, 2})
      output_chroma(map, plane, shift, u, v, width / 2, row_of(out, plane, y / 2));
  }
}

#else

bool has_vectors() { return false; }
void run(const Pass& /*pass*/, const Frame& /*in*/, const Frame& /*out*/, std::int16_t* /*u*/,
         std::int16_t* /*v*/, std::uint8_t* /*wide*/, std::ptrdiff_t /*margin*/) {}

#endif
}  // namespace reelfeed::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reelfeed {

HWY_EXPORT(has_vectors);
HWY_EXPORT(run);

bool suits_fixed_point(const Pass& pass, const FrameFormat& source, const Frame& out) {
  constexpr int kWidestVector = 64;  // In pixels.
  return (is_whole_frame(pass, source, out) || is_crop_to_rgb24(pass, source, out)) &&
         pass.output.size.width >= kWidestVector && HWY_DYNAMIC_DISPATCH(has_vectors)();
}

void run_fixed_point(const Pass& pass, const Frame& in, const Frame& out,
                     std::vector<std::int16_t>& scratch) {
  // The window grows to whole chroma samples, and to the neighbours that they are mixed with. Its
  // chroma rows come from the pass's filter, which counts from the top of the frame.
  const Rectangle window = pass.window.value();
  const int left = std::max(window.left / 2 - 1, 0);
  const int right = std::min(divide_up(window.right, 2) + 1, in.format.size.width / 2);
  Frame part{in.format, in.planes};
  part.format.size = {2 * (right - left), window.bottom - window.top};
  part.planes[0].data += window.top * in.planes[0].pitch_bytes + std::ptrdiff_t{2} * left;
  for (const int i : {1, 2}) part.planes[i].data += left;
  const std::size_t row = right - left + 2;
  scratch.resize(5 * row);  // U, V, and six bytes of RGB for each of their samples.
  auto* wide = reinterpret_cast<std::uint8_t*>(&scratch[2 * row]);
  const auto convert = HWY_DYNAMIC_DISPATCH(run);
  convert(pass, part, out, &scratch[1], &scratch[row + 1], wide, window.left - 2 * left);
}

}  // namespace reelfeed
#endif
