#include "loader/sampling_options.hpp"

#include <algorithm>

#include "audio/audio_reader.hpp"
#include "core/require.hpp"
#include "ops/op.hpp"
#include "plan/seek.hpp"

namespace reelfeed {
namespace {

constexpr std::int64_t kLongestClip = 1 << 24;
constexpr std::int64_t kMostViews = 1024;
constexpr std::size_t kMostBuckets = 1024;

void check_ranges(const LoaderOptions& o) {
  require(o.sequence_length >= 0 && o.sequence_length <= kLongestClip,
          "sequence_length must be from 1 to 16777216");
  require(o.stride >= 1 && o.stride <= kLongestClip, "stride must be from 1 to 16777216");
  require(o.step >= 0 && o.step <= INT32_MAX, "step must be 1 or more");
  require(o.fps >= 0 && o.fps <= 1000, "fps must be above 0, and 1000 at most");
  require(o.clips_per_video >= 1 && o.clips_per_video <= kLongestClip,
          "clips_per_video must be from 1 to 16777216");
  require(o.max_frames >= 0 && o.max_frames <= kLongestClip,
          "max_frames must be from 1 to 16777216");
  require(o.frames.stream >= 0, "stream must not be negative");
  validate(o.lookup);
  if (o.audio) validate(*o.audio);
  require(o.audio_duration >= 0 && o.audio_duration <= 1e6,
          "audio_duration must be above 0, and a million seconds at most");
}

void check_combination(const LoaderOptions& o) {
  const bool is_function = o.sampling == Sampling::function;
  const bool takes_every_frame = o.stride == 1 && o.fps == 0;
  require(o.step == 0 || (o.sampling == Sampling::windows && o.sequence_length > 0),
          "step is only for windows of a sequence_length");
  require(o.clips_per_video == 1 ||
              (o.sampling != Sampling::windows && o.sampling != Sampling::uniform),
          "clips_per_video is only for random sampling, segments or a function");
  require(o.sampling != Sampling::uniform || (takes_every_frame && o.sequence_length > 0),
          "uniform sampling needs a sequence_length, and takes no stride or fps");
  require(o.sampling != Sampling::segments || (takes_every_frame && o.sequence_length > 0),
          "sampling by segments needs a sequence_length, and takes no stride or fps");
  require(is_function == static_cast<bool>(o.sample_function),
          "sample_function and Sampling::function go together");
  require(
      !is_function || (takes_every_frame && o.sequence_length <= 1),
      "a sampling function names the frames itself, so it takes no sequence_length, stride or fps");
  require(o.max_frames == 0 || is_function || o.sequence_length == 0,
          "max_frames is only for sequence_length=None or a sampling function");
  require(o.clips.empty() || (o.sampling == Sampling::windows && takes_every_frame && o.step == 0 &&
                              o.sequence_length == 1),
          "clips names the frames itself, so it takes no sampling, sequence_length, stride, step "
          "or fps");
  for (const ClipRequest& clip : o.clips) {
    require(clip.frames.empty() != clip.times.empty(), "each clip needs either frames or times");
  }
}

void check_views(const LoaderOptions& o, const Views& views) {
  require(views.clips >= 1 && views.crops >= 0 &&
              std::int64_t{views.clips} * std::max(views.crops, 1) <= kMostViews,
          "views must be from 1 to 1024 in all");
  if (!views.is_grid()) return;
  require(o.step == 0 && o.clips_per_video == 1,
          "a grid of views places its clips itself, so it takes no step or clips_per_video");
  require(views.clips == 1 || (o.clips.empty() && o.sequence_length > 0 &&
                               o.sampling != Sampling::uniform && o.sampling != Sampling::function),
          "a grid can space several clips only with a sequence_length, and sampling by windows, "
          "random or segments; for crops alone, give views=(1, CROPS)");
  bool has_crop = !o.camera_ops.empty() || has_centred_crop(parse_ops(o.frames.ops, true));
  for (const auto& [camera, ops] : o.camera_ops) has_crop &= has_centred_crop(parse_ops(ops, true));
  require(views.crops == 1 || !o.buckets.empty() || has_crop,
          "a grid of views moves a centred crop, so it needs ops such as "
          "\"resize=256,crop=256x256\"");
}

void check_buckets(const std::vector<Bucket>& buckets) {
  require(buckets.size() <= kMostBuckets, "there may be 1024 buckets at most");
  for (const Bucket& bucket : buckets) {
    require(std::min(bucket.width, bucket.height) >= 1 &&
                std::max(bucket.width, bucket.height) <= kLongestSide,
            "the sides of a bucket must be from 1 to 32768");
    require(std::ranges::count(buckets, bucket) == 1, "buckets has one size twice");
  }
}

}  // namespace

const LoaderOptions& checked_sampling(const LoaderOptions& options) {
  check_ranges(options);
  check_combination(options);
  if (options.views) check_views(options, *options.views);
  check_buckets(options.buckets);
  return options;
}

}  // namespace reelfeed
