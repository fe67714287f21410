#include "loader/sample_planner.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "input/description.hpp"
#include "loader/sampling_options.hpp"
#include "ops/op.hpp"
#include "plan/seek.hpp"
#include "plan/selection.hpp"
#include "tensor/caller_scope.hpp"

namespace reelfeed {
namespace {

/// The others are held to the first camera's times, so only the row's end can tell that the first
/// has ended early. One frame may be missing, as seconds are often rounded.
void check_first_camera_lasts(const CameraVideo& video, bool in_frames) {
  const Index& index = *video.index;
  const double duration = index.seconds(index.frames());
  const double frame = duration / static_cast<double>(index.frames());
  const double end = video.excerpt.end * (in_frames ? frame : 1) + video.offset;
  if (video.excerpt.end <= 0 || end <= duration + frame * (in_frames ? 0.5 : 1)) return;
  throw InputError(fmt::format("camera '{}': {}: ends at {:.3f} s, but is wanted up to {:.3f} s",
                               video.camera, index.stream->path, duration, end));
}

}  // namespace

SamplePlanner::SamplePlanner(const LoaderOptions& options, const std::vector<std::string>& cameras)
    : options_(options) {
  const auto& own_ops = options.camera_ops;
  const auto is_named = [&](const std::string& camera) { return own_ops.contains(camera); };
  if (!own_ops.empty() &&
      (own_ops.size() != cameras.size() || !std::ranges::all_of(cameras, is_named))) {
    throw UsageError(cameras.empty() ? "ops names cameras, but path names none"
                                     : fmt::format("ops must have exactly the cameras of path: {}",
                                                   fmt::join(cameras, ", ")));
  }
  FrameOptions frames = options.frames;
  const bool moves_cover = !options.buckets.empty() && options.views.value_or(Views{}).crops > 1;
  for (const std::string& camera : cameras.empty() ? std::vector<std::string>(1) : cameras) {
    if (!own_ops.empty()) frames.ops = own_ops.at(camera);
    formats_.try_emplace(camera, frames, true);
    if (moves_cover && std::ranges::any_of(parse_ops(frames.ops, true), &Op::is_centred_crop)) {
      throw UsageError(
          "with buckets, the crops of views are the bucket's; take the crop out of ops");
    }
  }
}

ClipSampler SamplePlanner::sampler(const CameraVideo& video) const {
  const Index& index = *video.index;
  if (!video.camera.empty()) check_first_camera_lasts(video, options_.list_in_frames);
  ClipSampler sampler(options_, index, video.excerpt, video.offset, video.rounding);
  const ShortVideo policy = options_.short_video;
  const bool fills = policy == ShortVideo::repeat || policy == ShortVideo::loop;
  if (sampler.frames() == 0 || (sampler.is_short() && !fills)) {
    const bool whole = sampler.frames() == index.frames();
    throw TooShort(index.stream->path,
                   fmt::format("is too short for a clip: it has {} frames{}", sampler.frames(),
                               whole ? "" : " between the list's start and end"));
  }
  return sampler;
}

Random SamplePlanner::random(Purpose purpose, const SampleKey& key, int view) const {
  Random first{options_.seed, std::uint64_t(purpose), std::uint64_t(key.epoch),
               std::uint64_t(key.number)};
  // The first view is the clip that a loader without views gives.
  return view == 0 ? first : Random{first.bits(), std::uint64_t(view)};
}

ClipFrames SamplePlanner::requested(const CameraVideo& video, std::int64_t clip) const {
  const Index& index = *video.index;
  const ClipRequest& request = options_.clips[clip];
  const std::int64_t offset = offset_frames(index, video.offset);
  ClipFrames found;
  try {
    for (const std::int64_t given : request.frames) {
      const std::int64_t origin = given < 0 ? index.frames() : offset;
      if (given < -origin || given >= index.frames() - origin) {
        throw InputError(index.stream->path,
                         fmt::format("has no frame {}; it has {}", given, index.frames() - offset));
      }
      found.frames.push_back(origin + given);
      found.seconds.push_back(index.seconds(found.frames.back()));
    }
    for (const double time : request.times) {
      const double rounding = video.offset == 0 ? 0 : time_tolerance(index, time);
      found.seconds.push_back(time + video.offset);
      found.frames.push_back(seek_frame(index, found.seconds.back(), options_.lookup, rounding));
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} (clips[{}])", error.what(), clip));
  }
  return found;
}

ClipFrames SamplePlanner::from_function(const Index& index, const ClipSampler& part,
                                        std::uint64_t seed) const {
  VideoInfo info = describe(index);
  info.frames = part.frames();
  info.duration = index.seconds(part.first() + part.frames()) - index.seconds(part.first());
  const std::vector<std::int64_t> chosen = [&] {
    const CallerScope outside = CallerScope::outside();
    return options_.sample_function(info, seed);
  }();
  if (chosen.empty()) throw InputError(info.path, "the sampling function returned no frames");
  for (const std::int64_t frame : chosen) {
    if (frame >= 0 && frame < info.frames) continue;
    throw InputError(
        info.path,
        fmt::format("the sampling function returned frame {}, but there are {}{}", frame,
                    info.frames,
                    info.frames < index.frames() ? " between the start and the end" : ""));
  }
  const std::int64_t given = std::ssize(chosen);
  const std::int64_t count = options_.max_frames > 0 ? std::min(given, options_.max_frames) : given;
  ClipFrames clip;
  for (std::int64_t i = 0; i < count; ++i) {
    clip.frames.push_back(part.first() + chosen[spread_evenly(i, count, given)]);
    clip.seconds.push_back(index.seconds(clip.frames.back()));
  }
  return clip;
}

ClipFrames SamplePlanner::frames(const CameraVideo& video, const SampleKey& key, int view) const {
  if (!options_.clips.empty()) return requested(video, key.clip);
  const ClipSampler clips = sampler(video);
  Random start = random(Purpose::start, key, view);
  if (options_.sampling == Sampling::function)
    return from_function(*video.index, clips, start.bits());
  if (has_view_grid(options_)) return clips.clip(view, start);
  const std::int64_t window = options_.sampling == Sampling::windows ? key.window : 0;
  if (key.windows > 0 && key.windows != clips.windows()) {
    throw InputError(video.index->stream->path,
                     "has changed since its windows were counted; make a new Loader, after "
                     "'reelfeed pack --resume' if it is in a packed set");
  }
  return clips.clip(window, start);
}

std::vector<std::int64_t> SamplePlanner::at_same_times(const CameraVideo& video,
                                                       const CameraVideo& first,
                                                       const ClipFrames& clip) const {
  // The first camera's timestamps were rounded to its own ticks, and an offset may be a float32.
  const double rounding =
      time_tolerance(*first.index, first.offset) + time_tolerance(*video.index, video.offset);
  std::vector<std::int64_t> found;
  found.reserve(clip.seconds.size());
  try {
    for (const double time : clip.seconds) {
      found.push_back(
          seek_frame(*video.index, time - first.offset + video.offset, options_.lookup, rounding));
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("camera '{}': {}", video.camera, error.what()));
  }
  return found;
}

Framing SamplePlanner::framing(const SampleKey& key, int view) const {
  Framing result;
  if (!options_.buckets.empty()) {
    const Bucket bucket = options_.buckets[key.bucket];
    result.cover = Size{bucket.width, bucket.height};
  }
  if (const int crops = options_.views.value_or(Views{}).crops; crops > 1)
    result.crop_position = static_cast<float>(view % crops) / static_cast<float>(crops - 1);
  return result;
}

Recipe SamplePlanner::recipe(const CameraVideo& video, std::uint64_t seed,
                             const Framing& framing) const {
  try {
    return formats_.at(video.camera).recipe(*video.index->stream, seed, framing);
  } catch (const UsageError& error) {  // This video is too small for a crop.
    if (!options_.skip_errors) throw;
    throw InputError(error.what());
  }
}

void SamplePlanner::add_sound(const CameraVideo& video, std::span<const ClipFrames> clips,
                              std::span<Clip> views) const {
  std::int64_t end = video.index->frames();
  bool is_short = false;
  if (options_.clips.empty()) {
    const ClipSampler part = sampler(video);
    end = part.first() + part.frames();
    is_short = part.is_short();
  }
  const std::size_t crops = views.size() / clips.size();
  for (std::size_t view = 0; view < views.size(); ++view)
    views[view].sound = clip_sound(options_, *video.index, clips[view / crops], end, is_short);
}

Sample SamplePlanner::plan(std::span<const CameraVideo> videos, const SampleKey& key) const {
  const Views views = options_.views.value_or(Views{});
  std::vector<ClipFrames> clips;
  clips.reserve(views.clips);
  for (int clip = 0; clip < views.clips; ++clip) clips.push_back(frames(videos[0], key, clip));

  std::vector<SharedWindows> windows(videos.size() > 1 ? views.count() : 0);
  Sample sample;
  sample.reserve(videos.size() * views.count());
  for (const CameraVideo& video : videos) {
    for (int view = 0; view < views.count(); ++view) {
      const ClipFrames& clip = clips[views.is_grid() ? view / views.crops : view];
      const std::uint64_t seed = random(Purpose::operations, key, view).bits();
      Framing framed = framing(key, view);
      if (!windows.empty()) framed.windows = &windows[view];
      sample.push_back(
          {video.index,
           &video == videos.data() ? clip.frames : at_same_times(video, videos[0], clip),
           recipe(video, seed, framed)});
    }
  }
  if (options_.audio) add_sound(videos[0], clips, std::span(sample).first(views.count()));
  return sample;
}

}  // namespace reelfeed
