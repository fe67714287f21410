#include "ops/cpu_transform.hpp"

#include <algorithm>
#include <memory>

#include "core/trace.hpp"
#include "ops/fixed_point.hpp"
#include "ops/rows.hpp"

namespace reelfeed {
namespace {

using Row = std::vector<float>;

Row make_row(int count) { return Row(count + rows::kRowSlack); }

std::uint8_t* row_of(const Frame& frame, int plane, int y) {
  return frame.planes[plane].data + y * frame.planes[plane].pitch_bytes;
}

template <typename Sample>
void transpose_plane(const Plane& from, const Plane& to, Size out) {
  constexpr int kTile = 32;
  for (int top = 0; top < out.height; top += kTile) {
    for (int left = 0; left < out.width; left += kTile) {
      for (int y = top; y < std::min(top + kTile, out.height); ++y) {
        auto* row = reinterpret_cast<Sample*>(to.data + y * to.pitch_bytes);
        for (int x = left; x < std::min(left + kTile, out.width); ++x) {
          row[x] = reinterpret_cast<const Sample*>(from.data + x * from.pitch_bytes)[y];
        }
      }
    }
  }
}

Frame view_in(std::vector<std::uint8_t>& block, const Layout& layout, const FrameFormat& format) {
  if (block.size() < layout.bytes) block.resize(layout.bytes);
  return layout.view(format, block.data(), false);
}

Frame transpose(const Frame& in, std::vector<std::uint8_t>& block) {
  FrameFormat format = in.format;
  format.size = format.size.transposed();
  std::swap(format.chroma_shift_x, format.chroma_shift_y);
  Frame out = view_in(block, Layout::planar(format), format);
  const auto run =
      format.depth > 8 ? transpose_plane<std::uint16_t> : transpose_plane<std::uint8_t>;
  for (int i = 0; i < format.planes(); ++i) run(in.planes[i], out.planes[i], format.plane_size(i));
  return out;
}

void measure_on_host(const Frame& in, Measurement measurement, Levels& levels) {
  const Size size = in.format.size;
  if (measurement.kind == Measurement::Kind::contrast) {  // Sums cost a tenth of histograms.
    std::array<std::uint64_t, 3> sums{};
    for (int c = 0; c < 3; ++c) {
      for (int y = 0; y < size.height; ++y) {
        const auto* samples = reinterpret_cast<const std::uint16_t*>(row_of(in, c, y));
        unsigned sum = 0;
        for (int x = 0; x < size.width; ++x) sum += level_of(samples[x]);
        sums[c] += sum;
      }
    }
    for (int c = 0; c < 3; ++c) {
      contrast_levels(sums.data(), size.area(), measurement.factor, c, levels);
    }
    return;
  }
  Histograms histograms{};
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      count_pixel(in.planes.data(), x, y,
                  [&](int c, unsigned level) { ++histograms.counts[c][level]; });
    }
  }
  for (int c = 0; c < 3; ++c) derive_levels(histograms, size.area(), measurement, c, levels);
}

}  // namespace

/// Resamples planes to rows of floats: down the columns first, where loads are contiguous.
class RowSampler {
 public:
  struct Term {
    int plane;
    float weight;
  };

  explicit RowSampler(const FilterPair& sampling)
      : across_(sampling.x), down_(sampling.y), column_sums_(make_row(across_.span)) {}

  /// Writes output row `y` of the weighted sum of some planes. Those that `in` lacks count as 0.
  void sample(const Frame& in, std::initializer_list<Term> terms, int y, Row& out) {
    source_.clear();
    const float* weights = &down_.weights[static_cast<std::size_t>(y) * down_.taps];
    for (const Term& term : terms) {
      for (int t = 0; t < down_.taps && term.plane < in.format.planes(); ++t) {
        if (weights[t] == 0) continue;
        source_.push_back({row_of(in, term.plane, down_.first[y] + t) +
                               across_.from * in.planes[term.plane].step_bytes,
                           term.weight * weights[t]});
      }
    }
    const bool copies = across_.method == rows::Horizontal::Method::copy;
    rows::vertical(source_, in.format.depth > 8, across_.span,
                   (copies ? out : column_sums_).data());
    if (!copies) rows::horizontal(across_, column_sums_.data(), out.data());
  }

 private:
  rows::Horizontal across_;
  Filter down_;
  Row column_sums_;
  std::vector<rows::WeightedRow> source_;
};

class CpuPass {
 public:
  explicit CpuPass(Pass pass)
      : pass_(std::move(pass)),
        width_(pass_.written().width),
        luma_(pass_.luma),
        chroma_(pass_.chroma),
        extra_(pass_.extra) {
    rows_.fill(make_row(width_));
    if (pass_.measurement.kind != Measurement::Kind::none) levels_ = std::make_unique<Levels>();
    pass_.math.levels = levels_.get();
  }

  const Pass& pass() const { return pass_; }

  void run(const Frame& in, const Frame& out) {
    const int height = pass_.written().height;
    if (levels_) measure_on_host(in, pass_.measurement, *levels_);
    if (suits_fixed_point(pass_, in.format, out)) {
      run_fixed_point(pass_, in, out, words_);
    } else if (pass_.direct) {
      for (int y = 0; y < height; ++y) direct_row(in, y, out);
    } else if (out.format.chroma_shift_y > 0) {
      for (int y = 0; y < height; y += 2) subsampled_rows(in, y, out);
    } else if (out.planes[0].step_bytes == 3) {
      for (int y = 0; y < height; ++y) {
        rows::shade_to_rgb24(pass_.math, sample(in, y), y, width_, row_of(out, 0, y));
      }
    } else {
      const bool interleaved = out.planes[0].step_bytes > bytes_of(pass_.sample);
      for (int y = 0; y < height; ++y) {
        rows::shade_to_floats(pass_.math, sample(in, y), y, width_, {row(4), row(5), row(6)});
        rows::write_pixels({row(4), row(5), row(6)}, width_, pass_.sample, interleaved,
                           {row_of(out, 0, y), row_of(out, 1, y), row_of(out, 2, y)});
      }
    }
  }

 private:
  /// Fills the first three rows, with the fourth as scratch.
  rows::Rows sample(const Frame& in, int y) {
    if (pass_.warp.kind != Warp::Kind::none) {
      warp_row(in, y);
      return {row(0), row(1), row(2)};
    }
    for (int i = 0; i < 3; ++i) {
      (i == 0 ? luma_ : chroma_).sample(in, {{i, 1}}, y, rows_[i]);
      if (pass_.math.unsharp == 0) continue;
      extra_.sample(in, {{i, 1}}, y, rows_[3]);
      sharpen_row(y, row(3), row(i));
    }
    return {row(0), row(1), row(2)};
  }

  void warp_row(const Frame& in, int y) {
    const Warp warp = pass_.warp;
    const int warped_row = pass_.luma.y.first[y];
    const std::array<float*, 3> out{row(0), row(1), row(2)};
    for (int x = 0; x < width_; ++x) {
      const Pixel p = warped_pixel(warp, in.planes.data(), pass_.luma.x.first[x], warped_row);
      out[0][x] = p.a;
      out[1][x] = p.b;
      out[2][x] = p.c;
    }
  }

  /// Replaces the blurred row by the sharpened one.
  void sharpen_row(int y, const float* plain, float* blurred) const {
    const Rectangle area = pass_.math.sharpened;
    const float amount = y >= area.top && y < area.bottom ? pass_.math.unsharp : 0;
    rows::mix(1 + amount, plain, -amount, blurred, 0, width_, blurred);
    const int left = std::clamp(area.left, 0, width_);
    const int right = std::clamp(area.right, left, width_);
    std::copy(plain, plain + left, blurred);
    std::copy(plain + right, plain + width_, blurred + right);
  }

  void direct_row(const Frame& in, int y, const Frame& out) {
    const auto& m = pass_.math.input.m;
    const bool mixes = m[0][1] != 0 || m[0][2] != 0;
    luma_.sample(in, {{0, 1}}, y, rows_[0]);
    if (mixes) chroma_.sample(in, {{1, m[0][1]}, {2, m[0][2]}}, y, rows_[1]);
    const FrameFormat& to = out.format;
    rows::mix_to_samples(m[0][0], row(0), mixes ? 1 : 0, row(1), m[0][3], width_, to.depth,
                         row_of(out, 0, y));
    if (to.model == Model::gray || y % (1 << to.chroma_shift_y) != 0) return;
    const int chroma_y = y >> to.chroma_shift_y;
    for (const int i : {1, 2}) extra_.sample(in, {{i, 1}}, chroma_y, rows_[i]);
    for (const int i : {1, 2}) {
      rows::mix_to_samples(m[i][1], row(1), m[i][2], row(2), m[i][3], width_ >> to.chroma_shift_x,
                           to.depth, row_of(out, i, chroma_y));
    }
  }

  void subsampled_rows(const Frame& in, int top, const Frame& out) {
    for (const int k : {0, 1}) {
      rows::shade_to_floats(pass_.math, sample(in, top + k), top + k, width_,
                            {row(0), row(4 + 2 * k), row(5 + 2 * k)});
      rows::mix_to_samples(1, row(0), 0, row(0), 0, width_, 8, row_of(out, 0, top + k));
    }
    for (const int i : {1, 2}) {
      rows::halve(row(3 + i), pass_.math.left_weight, width_ / 2, row(0));
      rows::halve(row(5 + i), pass_.math.left_weight, width_ / 2, row(1));
      rows::mix_to_samples(0.5F, row(0), 0.5F, row(1), 0, width_ / 2, 8, row_of(out, i, top / 2));
    }
  }

  float* row(int i) { return rows_[i].data(); }

  Pass pass_;
  int width_;
  RowSampler luma_;
  RowSampler chroma_;
  RowSampler extra_;
  std::array<Row, 8> rows_;
  std::vector<std::int16_t> words_;
  std::unique_ptr<Levels> levels_;
};

CpuTransform::CpuTransform() = default;
CpuTransform::~CpuTransform() = default;

Frame CpuTransform::apply(const Frame& in, const Recipe& recipe, const Planes* into) {
  const StageScope scope(Stage::transform);
  std::vector<CpuPass>& passes = plans_.get(in, recipe, [&] {
    std::vector<CpuPass> planned;
    for (Pass& pass : plan_passes(in.format, recipe, in.pixel_aspect)) {
      planned.emplace_back(std::move(pass));
    }
    return planned;
  });
  Frame frame = in;
  for (std::size_t i = 0; i < passes.size(); ++i) {
    const Pass& pass = passes[i].pass();
    const Frame out = into && i + 1 == passes.size()
                          ? Frame{pass.output, *into}
                          : view_in(results_[i % 2], pass.layout, pass.output);
    passes[i].run(pass.transposed ? transpose(frame, transposed_) : frame, out);
    frame = out;
  }
  return frame;
}

}  // namespace reelfeed
