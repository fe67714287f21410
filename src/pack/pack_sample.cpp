#include "pack/pack_sample.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <future>
#include <vector>

#include "decode/cpu_decoder.hpp"
#include "input/index_store.hpp"
#include "media/packet_reader.hpp"
#include "ops/cpu_transform.hpp"
#include "plan/spans.hpp"
#include "run/video_timeline.hpp"

namespace reelfeed {
namespace {

constexpr std::size_t kSampledVideos = 6;
constexpr std::int64_t kCountedClips = 12;
constexpr std::int64_t kTypicalLength = 8;
constexpr std::int64_t kTypicalStride = 4;

struct Comparison {
  double squared_error = 0;  ///< The mean, of luma.
  double pictures_before = 0;
  double pictures_after = 0;
};

/// The source's frame for each packed frame.
std::vector<std::int64_t> source_frames(const Index& source, const Selection& selection) {
  std::vector<std::int64_t> frames;
  if (!selection.fps) {
    for (std::int64_t frame = 0; frame < source.frames(); ++frame) frames.push_back(frame);
    return frames;
  }
  const SteadyFrames steady = steady_frames(source, selection, exact_rate(*selection.fps));
  for (std::size_t i = 0; i < steady.frames.size(); ++i)
    frames.resize(steady.slots[i + 1], steady.frames[i]);
  return frames;
}

/// A clip's frames in both videos. It ends where the videos do, and takes no source frame twice.
struct ClipPair {
  ClipPair(std::span<const std::int64_t> origins, std::int64_t first, std::int64_t stride) {
    const std::int64_t end = std::min(std::ssize(origins), first + kTypicalLength * stride);
    for (std::int64_t frame = first; frame < end; frame += stride) {
      if (!before.empty() && before.back() == origins[frame]) continue;
      before.push_back(origins[frame]);
      after.push_back(frame);
    }
  }

  std::vector<std::int64_t> before;
  std::vector<std::int64_t> after;
};

double pictures_for(const Index& index, std::span<const std::int64_t> frames) {
  if (!index.images.empty()) return static_cast<double>(frames.size());
  std::int64_t pictures = 0;
  for (const Span& span : make_spans(index, frames)) pictures += pictures_decoded(span);
  return static_cast<double>(pictures);
}

/// The luma of the frames, as it is in the packed video's format.
std::vector<std::uint8_t> luma_of(const Index& index, std::span<const std::int64_t> frames,
                                  const FrameFormat& packed, const DecodeOptions& options,
                                  CancelToken& cancel) {
  Recipe recipe;
  recipe.ops = parse_ops("deinterlace");
  recipe.planar = packed;
  recipe.stream = StreamTraits::of(*index.stream);
  recipe.medium = Medium::video;
  recipe.size = packed.size;
  CpuTransform transform;
  std::vector<std::uint8_t> samples;
  for (const Span& span : make_spans(index, frames)) {
    CpuDecoder().decode(span, cancel, [&](Frame frame, std::size_t /*place*/) {
      frame.format = options.retagged(frame.format);
      const Plane luma = transform.apply(frame, recipe).planes[0];
      for (int y = 0; y < packed.size.height; ++y) {
        const std::uint8_t* row = luma.data + y * luma.pitch_bytes;
        samples.insert(samples.end(), row, row + packed.size.width);
      }
    });
  }
  return samples;
}

std::optional<Comparison> compare_video(const SetVideo& video, const Settings& settings,
                                        CancelToken& cancel) try {
  const Index before =
      index_source(video.source, cancel, {settings.options.stream, false, settings.image_rate});
  const Index after = index_source(find_source(settings.output.folder / video.name), cancel);
  const std::vector<std::int64_t> origins = source_frames(before, settings.options.selection);
  if (std::ssize(origins) != after.frames()) return std::nullopt;

  Comparison comparison;
  const std::int64_t starts =
      std::max<std::int64_t>(after.frames() - (kTypicalLength - 1) * kTypicalStride, 1);
  for (std::int64_t i = 0; i < kCountedClips; ++i) {
    const ClipPair clip(origins, (2 * i + 1) * starts / (2 * kCountedClips), kTypicalStride);
    comparison.pictures_before += pictures_for(before, clip.before) / kCountedClips;
    comparison.pictures_after += pictures_for(after, clip.after) / kCountedClips;
  }
  // From the source's key frame nearest before the middle, so that little is decoded in vain. An
  // odd stride meets each kind of packed frame as often as it occurs.
  const auto key =
      std::ranges::upper_bound(before.starts, before.frames() / 2, {}, &RandomAccessPoint::frame);
  const auto first = std::ranges::lower_bound(origins, std::prev(key)->frame) - origins.begin();
  const ClipPair clip(origins, std::min(first, after.frames() - 1), 3);
  const FrameFormat& format = after.stream->format;
  const auto wanted = luma_of(before, clip.before, format, settings, cancel);
  const auto found = luma_of(after, clip.after, format, {}, cancel);
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const std::int64_t error = found[i] - wanted[i];
    sum += error * error;
  }
  comparison.squared_error = static_cast<double>(sum) / static_cast<double>(found.size());
  return comparison;
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

std::optional<PackSample> compare_sample(std::span<const SetVideo* const> videos,
                                         const Settings& settings, CancelToken& cancel) {
  constexpr double kPsnrOfEqualFrames = 100;
  const std::size_t count = std::min(videos.size(), kSampledVideos);
  std::vector<std::future<std::optional<Comparison>>> comparisons(count);
  for (std::size_t i = 0; i < count; ++i) {
    const SetVideo* video = videos[(2 * i + 1) * videos.size() / (2 * count)];
    comparisons[i] = std::async(std::launch::async,
                                [&, video] { return compare_video(*video, settings, cancel); });
  }
  PackSample sample;
  double squared_error = 0;
  for (auto& future : comparisons) {
    const std::optional<Comparison> comparison = future.get();
    if (!comparison) continue;
    ++sample.videos;
    squared_error += comparison->squared_error;
    sample.pictures_before += comparison->pictures_before;
    sample.pictures_after += comparison->pictures_after;
  }
  if (sample.videos == 0) return std::nullopt;
  sample.psnr =
      std::min(10 * std::log10(255.0 * 255 * sample.videos / squared_error), kPsnrOfEqualFrames);
  sample.pictures_before /= sample.videos;
  sample.pictures_after /= sample.videos;
  return sample;
}

}  // namespace reelfeed
