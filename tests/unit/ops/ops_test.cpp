#include <fmt/core.h>
#include <hwy/targets.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "ops/colour.hpp"
#include "ops/cpu_transform.hpp"
#include "ops/pass_kernel.hpp"
#include "support.hpp"

#if REELFEED_CUDA
#include "gpu/device.hpp"
#include "ops/cuda_transform.hpp"
#include "reelfeed/error.hpp"
#endif

namespace reelfeed {
namespace {

TEST(Colour, MatchesTheStandardsForEveryMatrixRangeAndDepth) {
  // Values stay under 1024, where a float rounds by at most 2^-15, and a channel takes at most
  // eight roundings. A wrong matrix or range is off by whole levels.
  constexpr double kTolerance = 8 * 0x1p-15;
  test::Dice dice(4);
  for (const auto& [matrix, kr, kb] :
       {std::tuple(Matrix::bt601, 0.299, 0.114), std::tuple(Matrix::bt709, 0.2126, 0.0722),
        std::tuple(Matrix::bt2020, 0.2627, 0.0593)}) {
    for (int round = 0; round < 2000; ++round) {
      const bool full = dice.flip();
      const int depth = dice.flip() ? 8 : 10;
      const int most = (1 << depth) - 1;
      const double step = 1 << (depth - 8);
      const std::array<double, 3> s{1.0 * dice.roll(0, most), 1.0 * dice.roll(0, most),
                                    1.0 * dice.roll(0, most)};
      const double y = full ? s[0] / most : (s[0] / step - 16) / 219;
      const double pb = (s[1] - 128 * step) / (full ? most : 224 * step);
      const double pr = (s[2] - 128 * step) / (full ? most : 224 * step);
      const double r = y + 2 * (1 - kr) * pr;
      const double b = y + 2 * (1 - kb) * pb;
      const Affine map = ColourMap::samples_to_rgb(
                             {.depth = depth, .colour = {.matrix = matrix, .full_range = full}})
                             .rounded();
      const Pixel got =
          map({static_cast<float>(s[0]), static_cast<float>(s[1]), static_cast<float>(s[2])});
      ASSERT_NEAR(got.a, 255 * r, kTolerance);
      ASSERT_NEAR(got.b, 255 * (y - kr * r - kb * b) / (1 - kr - kb), kTolerance);
      ASSERT_NEAR(got.c, 255 * b, kTolerance);
    }
  }
}

TEST(Passes, FuseAllThatTheOrderAllows) {
  const FrameFormat video{.size = {640, 360}, .chroma_shift_x = 1, .chroma_shift_y = 1};
  const auto plan = [&](const char* ops) {
    return plan_passes(video, {parse_ops(ops), yuv420(kJfifColour)});
  };
  EXPECT_EQ(plan("rotate=90,crop=300x300,gray,resize=256,crop=224x224,hflip,gamma=2,invert").size(),
            1U);
  EXPECT_EQ(plan("gamma=2,resize=256").size(), 2U);
  EXPECT_EQ(plan("resize=256,sharpen=1,contrast=2").size(), 2U);
  EXPECT_TRUE(plan("invert,resize=256,vflip").front().direct);
  EXPECT_FALSE(plan("brightness=2").front().direct);
}

TEST(Passes, AugmentationsOpenAPassOnlyToMeasureOrWarp) {
  const FrameFormat video{.size = {640, 360}, .chroma_shift_x = 1, .chroma_shift_y = 1};
  const auto plan = [&](const std::string& ops, std::uint64_t seed) {
    return plan_passes(video, {.ops = parse_ops(ops, true), .seed = seed});
  };
  const std::string crop = "random_resized_crop=64x64:bicubic,";
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    EXPECT_EQ(plan("fit=64x64,pad=80x80:114,random_crop=64x64,random_hflip", seed).size(), 1U);
    EXPECT_EQ(plan(crop + "color_jitter=.4:0:.4:.1,random_gray,random_erase", seed).size(), 1U);
    EXPECT_EQ(plan(crop + "color_jitter=.4:.4:.4:.1,random_hflip,random_erase", seed).size(), 2U);
    EXPECT_LE(plan(crop + "rand_augment=2:9,random_hflip,random_erase", seed).size(), 3U);
  }
}

TEST(Passes, SpecialisedKernelsGetOnlyWhatTheyCanDo) {
  const FrameFormat video{.size = {64, 64}, .chroma_shift_x = 1, .chroma_shift_y = 1};
  const auto is_whole = [&](const char* ops, std::optional<FrameFormat> planar) {
    const Pass pass = plan_passes(video, {parse_ops(ops, true), planar}).back();
    return is_whole_frame(pass, video, pass.layout.view(pass.output, nullptr, false));
  };
  for (const auto& planar : {std::optional<FrameFormat>(), std::optional(yuv420({}))}) {
    EXPECT_TRUE(is_whole("pad=64x64,resize=64:bicubic", planar));
    for (const char* ops : {"crop=60x64,pad=64x64", "border=2/0/0/0,crop=64x64+0+0", "hue=0.1",
                            "random_erase=1", "random_affine=9", "equalize", "sharpness=2"}) {
      EXPECT_FALSE(is_whole(ops, planar)) << ops;
    }
  }
  const auto is_tiled = [&](const char* ops) {
    return is_long_separable(plan_passes(video, {parse_ops(ops, true)}).back(), video);
  };
  EXPECT_TRUE(is_tiled("resize=20x20:bicubic,hue=0.1,random_erase=1"));
  EXPECT_FALSE(is_tiled("resize=20x20:nearest"));
  EXPECT_FALSE(is_tiled("resize=20x20,sharpness=2"));
  EXPECT_FALSE(is_tiled("resize=20x20,random_affine=9:bilinear"));
}

TEST(PlanCache, PlansRecipesThatTakeTurnsOnce) {
  PlanCache<std::uint64_t> cache;
  int made = 0;
  const auto use_in_turn = [&](std::uint64_t count) {
    for (std::uint64_t seed = 0; seed < count; ++seed) {
      EXPECT_EQ(cache.get({}, {.seed = seed}, [&] { return ++made, seed; }), seed);
    }
    return std::exchange(made, 0);
  };
  EXPECT_EQ(use_in_turn(32), 32);
  EXPECT_EQ(use_in_turn(33), 1);
  EXPECT_EQ(use_in_turn(1), 1);
}

TEST(Passes, MapTonesOnceAndInTheResizesPass) {
  const FrameFormat video{.size = {640, 360}, .depth = 10, .colour = {.transfer = Colour::kHlg}};
  for (const char* ops : {"", "resize=256", "gray,resize=256", "resize=256,gamma=2,tonemap"}) {
    const auto passes = plan_passes(video, {parse_ops(ops)});
    ASSERT_EQ(passes.size(), 1U) << ops;
    const auto points = std::span(passes[0].math.points).first(passes[0].math.point_count);
    EXPECT_EQ(std::ranges::count(points, PointOp::Kind::hlg, &PointOp::kind), 1) << ops;
  }
}

TEST(Geometry, AFreeSideKeepsTheDisplayAspectAndIsEvenInAVideo) {
  test::Dice dice(7);
  for (int round = 0; round < 2000; ++round) {
    const Geometry in{{dice.roll(200, 2000), dice.roll(200, 2000)},
                      {dice.roll(8, 16), dice.roll(8, 16)}};
    const int side = 2 * dice.roll(50, 500);
    const std::array forms{fmt::format("resize={}", side), fmt::format("resize={}x-1", side),
                           fmt::format("resize=-1x{}", side)};
    const bool turns = dice.flip();
    const auto ops = parse_ops((turns ? "rotate=90," : "") + forms[round % 3]);
    const double shape = turns ? 1 / in.shape() : in.shape();
    for (const Medium medium : {Medium::array, Medium::image, Medium::video}) {
      const Geometry out = geometry_after(in, ops, medium);
      const auto [width, height] = out.size;
      ASSERT_EQ(out.pixel_aspect, Ratio{});
      ASSERT_EQ((std::array{std::min(width, height), width, height}[round % 3]), side);
      ASSERT_LE(std::min(std::abs(width - height * shape), std::abs(height - width / shape)),
                medium == Medium::video ? 1.001 : 0.501);
      ASSERT_TRUE(medium != Medium::video || (width | height) % 2 == 0);
    }
  }
}

/// Any planar format, but for its size.
FrameFormat any_format(test::Dice& dice) {
  FrameFormat format{
      .model = std::array{Model::yuv, Model::yuv, Model::rgb, Model::gray}[dice.roll(0, 3)],
      .depth = std::array{8, 8, 10, 12, 16}[dice.roll(0, 4)],
      .colour = {std::array{Matrix::bt601, Matrix::bt709, Matrix::bt2020}[dice.roll(0, 2)], 2, 2,
                 dice.flip(), static_cast<float>(dice.roll(0, 1)) / 2,
                 static_cast<float>(dice.roll(0, 2)) / 2}};
  format.chroma_shift_x = format.model == Model::yuv ? dice.roll(0, 2) : 0;
  format.chroma_shift_y = format.model == Model::yuv ? dice.roll(0, 1) : 0;
  return format;
}

Frame noise(const FrameFormat& format, test::Dice& dice, std::vector<std::uint8_t>& pixels) {
  const Layout layout = Layout::planar(format);
  pixels.resize(layout.bytes);
  const int most_high_byte = format.depth > 8 ? (1 << (format.depth - 8)) - 1 : 255;
  for (std::size_t i = 0; i < pixels.size(); ++i)
    pixels[i] = dice.roll(0, i % 2 == 1 ? most_high_byte : 255);
  return layout.view(format, pixels.data(), false);
}

std::vector<int> samples_of(const Frame& frame) {
  const SampleType type = frame.format.depth > 8 ? SampleType::u16 : SampleType::u8;
  std::vector<int> samples;
  for (int i = 0; i < frame.format.planes(); ++i) {
    const auto [width, height] = frame.format.plane_size(i);
    const Plane& plane = frame.planes[i];
    for (int n = 0; n < width * height; ++n) {
      samples.push_back(static_cast<int>(load_sample(
          type, plane.data + n / width * plane.pitch_bytes + n % width * plane.step_bytes)));
    }
  }
  return samples;
}

/// Noise has every code value, also those outside the RGB cube.
template <typename Apply>
void expect_exact_copies(Apply apply) {
  test::Dice dice(11);
  std::vector<std::uint8_t> pixels;
  for (int round = 0; round < 150; ++round) {
    FrameFormat format = any_format(dice);
    format.size = {dice.roll(1, 150), dice.roll(1, 20)};
    if (round % 5 == 0) {
      format = yuv420(format.colour);
      format.size = {2 * dice.roll(1, 100), 2 * dice.roll(1, 10)};
    }
    const Frame in = noise(format, dice, pixels);
    const Frame out = apply(in, {.planar = format, .keeps_fields = dice.flip()});
    ASSERT_EQ(out.format, format);
    ASSERT_TRUE(samples_of(out) == samples_of(in)) << "round " << round;
  }
}

/// A frame of noise in a random format, with a random recipe for it.
struct Case {
  explicit Case(unsigned seed) {
    test::Dice dice(seed);
    const bool common = seed % 3 == 0;  // What the fixed-point path takes.
    FrameFormat format{.size = {2 * dice.roll(seed % 2 == 0 ? 32 : 1, seed % 4 == 0 ? 600 : 80),
                                2 * dice.roll(1, 20)},
                       .chroma_shift_x = 1,
                       .chroma_shift_y = 1};
    format.colour = {std::array{Matrix::bt601, Matrix::bt709, Matrix::bt2020}[dice.roll(0, 2)],
                     2,
                     2,
                     dice.flip(),
                     static_cast<float>(dice.roll(0, 1)) / 2,
                     static_cast<float>(dice.roll(0, 2)) / 2};
    if (seed % 5 == 4 && !common) {
      // These have steps, so they need a source on which no two paths can round differently.
      format = {.size = {dice.roll(1, 300), dice.roll(1, 20)}, .model = Model::rgb};
      ops = std::array{"posterize=3,", "solarize=99,", "equalize,", "autocontrast,"}[seed / 5 % 4];
      add_op(dice, format.size);
    } else if (common) {
      ops = dice.flip() ? "invert," : "";
      if (seed % 9 > 0 && dice.flip()) {
        const auto [width, height] = format.size;
        const Size crop{dice.flip() ? width - dice.roll(0, 1) : dice.roll(width / 2, width),
                        dice.roll(1, height)};
        ops += fmt::format("crop={}x{}+{}+{}", crop.width, crop.height,
                           dice.roll(0, width - crop.width), dice.roll(0, height - crop.height));
      }
    } else {
      format = any_format(dice);
      format.size = {dice.roll(1, 150), dice.roll(1, 70)};
      format.colour.transfer = std::array{2, Colour::kPq, Colour::kHlg}[dice.roll(0, 2)];
      format.orientation = {dice.flip(), dice.flip(), dice.flip()};
      if (seed % 3 == 1) ops = fmt::format("resize={}x{},", dice.roll(1, 70), dice.roll(1, 30));
      for (int n = dice.roll(0, 4); n > 0; --n)
        add_op(dice,
               geometry_after({format.upright_size()}, parse_ops(ops, true), Medium::array).size);
    }
    recipe.ops = parse_ops(ops, true);
    recipe.seed = seed;
    const Colour colour =
        std::array{kJfifColour, Colour{Matrix::bt709}, format.colour}[dice.roll(0, common ? 2 : 1)];
    if (const int kind = dice.roll(0, 2); kind > 0) {
      recipe.planar = kind == 1 ? yuv420(colour) : any_format(dice);
    }
    if (!common) {
      recipe.stream.field_order = static_cast<FieldOrder>(dice.roll(0, 2));
      recipe.keeps_hdr = dice.flip();
      recipe.keeps_fields = dice.roll(0, 4) == 0;
      if (dice.roll(0, 4) == 0) recipe.size = {dice.roll(1, 100), dice.roll(1, 50)};
    }
    frame = noise(format, dice, pixels);
  }

  void add_op(test::Dice& dice, Size size) {
    const Size crop{dice.roll(1, size.width), dice.roll(1, size.height)};
    const std::array<std::string, 24> choices{
        "hue=-0.2",
        "sharpness=1.8",
        "border=3/0/1/2:10/200/90",
        "random_erase=1:fill=99:noise=40",
        "color_jitter=0:0.6",
        "random_affine=40:scale=0.3:fill=70",
        "random_affine=40:bilinear",
        "random_blur:kernel=3x11",
        fmt::format("resize={}x{}:{}", dice.roll(1, 120), dice.roll(1, 60),
                    std::array{"bicubic", "lanczos", "area", "nearest"}[dice.roll(0, 3)]),
        "deinterlace",
        "tonemap",
        "invert",
        "gray",
        "hflip",
        "vflip",
        "rotate=90",
        "brightness=1.3",
        "contrast=0.6",
        "saturation=1.7",
        "gamma=0.7",
        "sharpen=0.8",
        fmt::format("blur={}", dice.roll(1, 6) / 2.0),
        fmt::format("resize={}x{}", dice.roll(1, 120), dice.roll(1, 60)),
        fmt::format("crop={}x{}+{}+{}", crop.width, crop.height,
                    dice.roll(0, size.width - crop.width),
                    dice.roll(0, size.height - crop.height))};
    ops += choices[dice.roll(0, choices.size() - 1)] + ",";
  }

  /// Runs the kernel's body for one position after another.
  Frame scalar_reference() {
    Frame in = frame;
    for (const Pass& pass : plan_passes(frame.format, recipe)) {
      const Frame out =
          pass.layout.view(pass.output, results.emplace_back(pass.layout.bytes).data(), false);
      BoundPass bound = bind_tables(pass, [](const Filter& f) {
        return FilterView{f.first.data(), f.weights.data(), f.taps};
      });
      bind_frames(bound, pass, in, out);
      Levels levels{};
      bound.math.levels = &levels;
      if (pass.measurement.kind != Measurement::Kind::none) {
        Histograms histograms{};
        const Size size = in.format.size;
        for (int i = 0; i < size.area(); ++i) {
          count_pixel(in.planes.data(), i % size.width, i / size.width,
                      [&](int c, unsigned level) { ++histograms.counts[c][level]; });
        }
        for (int c = 0; c < 3; ++c)
          derive_levels(histograms, size.area(), pass.measurement, c, levels);
      }
      const auto run = bound.deep_in ? run_position<std::uint16_t> : run_position<std::uint8_t>;
      for (int i = 0; i < bound.rows * bound.columns; ++i)
        run(bound, i % bound.columns, i / bound.columns, 0);
      in = out;
    }
    return in;
  }

  std::string ops;
  Recipe recipe;
  std::vector<std::uint8_t> pixels;
  Frame frame;
  std::vector<std::vector<std::uint8_t>> results;
};

/// Sums in another order, or in fixed point, move a value that is close to a half across it. So no
/// sample may differ by more than a level of 8 bits, and a bias would show as many that do.
template <typename Apply>
void expect_like_the_reference(Apply apply) {
  std::int64_t samples = 0;
  std::int64_t different = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    Case example(seed);
    const Frame want = example.scalar_reference();
    const Frame got = apply(example.frame, example.recipe);
    ASSERT_EQ(got.format, want.format);
    const std::vector<int> ours = samples_of(got);
    const std::vector<int> reference_samples = samples_of(want);
    const int level = 1 << (want.format.depth - 8);
    for (std::size_t n = 0; n < reference_samples.size(); ++n, ++samples) {
      ASSERT_NEAR(ours[n], reference_samples[n], level)
          << "seed " << seed << ", " << example.ops << " sample " << n;
      different += 4 * std::abs(ours[n] - reference_samples[n]) >= level;
    }
  }
  EXPECT_LT(different, samples / 50);
}

TEST(CpuTransform, GivesACropThePixelsOfTheWholeFrame) {
  test::Dice dice(3);
  std::vector<std::uint8_t> pixels;
  CpuTransform for_whole;
  CpuTransform for_crop;
  for (int round = 0; round < 200; ++round) {
    FrameFormat format = yuv420(dice.flip() ? kJfifColour : Colour{Matrix::bt709});
    format.size = {2 * dice.roll(32, 80), 2 * dice.roll(1, 8)};
    const Frame in = noise(format, dice, pixels);
    const Size size{dice.roll(64, format.size.width), dice.roll(1, format.size.height)};
    const int left = dice.roll(0, format.size.width - size.width);
    const int top = dice.roll(0, format.size.height - size.height);
    Frame want = for_whole.apply(in, {});
    want.format.size = size;
    for (Plane& plane : want.planes)
      plane.data += top * plane.pitch_bytes + left * plane.step_bytes;
    const std::string ops = fmt::format("crop={}x{}+{}+{}", size.width, size.height, left, top);
    ASSERT_TRUE(samples_of(for_crop.apply(in, {parse_ops(ops, true)})) == samples_of(want)) << ops;
  }
}

TEST(CpuTransform, MatchesTheScalarReferenceOnEveryInstructionSet) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    CpuTransform transform;
    const auto apply = [&](const Frame& in, const Recipe& recipe) {
      return transform.apply(in, recipe);
    };
    expect_like_the_reference(apply);
    expect_exact_copies(apply);
  }
  hwy::SetSupportedTargetsForTest(0);
}

#if REELFEED_CUDA
/// On the GPU with U and V interleaved, and for some widths out of alignment.
Frame as_nv12(const Frame& in, gpu::PinnedBuffer& staging, gpu::DeviceBuffer& surface,
              gpu::CudaStream& stream) {
  const std::ptrdiff_t sample = in.format.sample_bytes();
  const std::ptrdiff_t pitch = (in.format.size.width * sample / 256 + 2) * 256;
  const std::size_t skew = in.format.size.width % 3 == 0 ? 2 * sample : 0;
  const std::size_t plane = pitch * in.format.size.height;
  const Layout layout{
      {skew, plane + skew, plane + skew + sample}, {pitch, pitch, pitch}, sample, 2 * plane};
  staging.reserve(layout.bytes);
  surface.reserve(layout.bytes);
  Frame out = layout.view(in.format, surface.data(), true);
  for (int i = 0; i < 3; ++i) {
    const auto [width, height] = in.format.plane_size(i);
    out.planes[i].step_bytes *= i > 0 ? 2 : 1;
    for (int n = 0; n < width * height; ++n) {
      std::copy_n(in.planes[i].data + n / width * in.planes[i].pitch_bytes + n % width * sample,
                  sample,
                  staging.data() + layout.offsets[i] + n / width * pitch +
                      n % width * out.planes[i].step_bytes);
    }
  }
  gpu::copy(staging, surface, layout.bytes, stream);
  return out;
}

/// Empty if there is one.
std::string why_no_gpu() try {
  gpu::device_count();
  return "";
} catch (const DeviceError& error) {
  return error.what();
}
#endif

TEST(CudaTransform, MatchesTheScalarReference) {
#if REELFEED_CUDA
  if (const std::string why = why_no_gpu(); !why.empty()) GTEST_SKIP() << why;
  gpu::CudaStream stream;
  CudaTransform transform(stream);
  gpu::PinnedBuffer staging;
  gpu::DeviceBuffer surface;
  const auto apply = [&](const Frame& in, const Recipe& recipe) {
    // Hybrid decoding needs NVDEC's NV12 to give the very pixels that planes do.
    std::vector<int> want;
    if (in.format.model == Model::yuv && in.format.chroma_shift_x > 0) {
      want = samples_of(transform.to_host(as_nv12(in, staging, surface, stream), recipe));
    }
    Frame result = transform.to_host(in, recipe);
    EXPECT_TRUE(want.empty() || samples_of(result) == want);
    return result;
  };
  expect_like_the_reference(apply);
  expect_exact_copies(apply);
#else
  GTEST_SKIP() << "this build has no CUDA";
#endif
}

TEST(CudaTransform, GivesTheSameForFramesThatShareLaunches) {
#if REELFEED_CUDA
  if (const std::string why = why_no_gpu(); !why.empty()) GTEST_SKIP() << why;
  gpu::CudaStream stream;
  gpu::CudaStream other_stream;
  CudaTransform together(stream);
  CudaTransform alone(other_stream);
  gpu::PinnedBuffer staging;
  gpu::PinnedBuffer host;
  gpu::DeviceBuffer surface;
  gpu::DeviceBuffer tensor;
  const std::array kOps{"",
                        "crop=40x30",
                        "random_resized_crop=48x32:bicubic,random_hflip",
                        "random_resized_crop=48x32,color_jitter=.4:.4:.4:.1",
                        "random_crop=50x40,rand_augment=3:9",
                        "resize=320x240,autocontrast,blur=2,equalize"};
  test::Dice dice(5);
  std::vector<std::uint8_t> pixels;
  for (unsigned round = 0; round < 48; ++round) {
    const std::string ops = kOps[round % kOps.size()];
    FrameFormat format = yuv420({});
    // The large frames overfill the staging memory, and the many views the cache of plans.
    format.size = round % 12 == 1 ? Size{960, 540} : Size{2 * dice.roll(30, 50), 48};
    const int views = round % 24 == 3 ? 40 : dice.roll(1, 3);
    const int frames = dice.roll(1, 20);
    Recipe recipe{parse_ops(ops, true)};
    const Pass last = plan_passes(format, recipe).back();
    const std::size_t bytes = last.layout.bytes * views * frames;
    tensor.reserve(bytes);
    host.reserve(bytes);
    std::vector<int> places(frames);
    std::iota(places.begin(), places.end(), 0);
    if (dice.flip()) std::ranges::reverse(places);
    if (dice.flip()) std::swap(places[0], places[frames / 2]);
    std::vector<std::pair<std::size_t, std::vector<int>>> wanted;
    for (const int place : places) {
      const Frame planar = noise(format, dice, pixels);
      // One frame's contrast must not be taken for another's.
      for (std::uint8_t& sample : pixels) sample = 60 + sample / (1 + place % 4) / 2;
      // As with a decoder, each frame overwrites the one before.
      const bool on_device = round / kOps.size() % 3 == 2 ? dice.flip() : round / kOps.size() % 3;
      if (on_device) stream.wait();
      const Frame in = on_device ? as_nv12(planar, staging, surface, stream) : planar;
      for (int view = 0; view < views; ++view) {
        recipe.seed = 100 * round + view + 1;
        const std::size_t at = last.layout.bytes * (view * frames + place);
        together.queue(in, recipe, last.layout.view(last.output, tensor.data() + at, true).planes);
        wanted.emplace_back(at, samples_of(alone.to_host(planar, recipe)));
      }
    }
    together.wait();
    gpu::copy(tensor, host, bytes, stream);
    stream.wait();
    for (const auto& [at, samples] : wanted) {
      ASSERT_TRUE(samples_of(last.layout.view(last.output, host.data() + at, false)) == samples)
          << "round " << round << ", " << ops << ", frame " << at / last.layout.bytes;
    }
  }
#else
  GTEST_SKIP() << "this build has no CUDA";
#endif
}

}  // namespace
}  // namespace reelfeed
