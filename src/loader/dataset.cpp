#include "loader/dataset.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "plan/selection.hpp"

namespace reelfeed {
namespace {

constexpr int kMostAttempts = 200;
constexpr std::int64_t kLongestClip = 1 << 24;

/// Part of each random key, so that one seed gives unrelated numbers for each purpose.
enum Purpose : std::uint64_t { kStart = 1, kOperations, kReplacement };

const LoaderOptions& checked_sampling(const LoaderOptions& o) {
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw UsageError(message);
  };
  require(o.sequence_length >= 0 && o.sequence_length <= kLongestClip,
          "sequence_length must be from 1 to 16777216");
  require(o.stride >= 1 && o.stride <= kLongestClip, "stride must be from 1 to 16777216");
  require(o.step >= 0 && o.step <= INT32_MAX, "step must be 1 or more");
  require(o.fps >= 0 && o.fps <= 1000, "fps must be above 0, and 1000 at most");
  require(o.clips_per_video >= 1 && o.clips_per_video <= kLongestClip,
          "clips_per_video must be from 1 to 16777216");
  require(o.frames.stream >= 0, "stream must not be negative");
  require(o.step == 0 || (o.sampling == Sampling::windows && o.sequence_length > 0),
          "step is only for windows of a sequence_length");
  require(o.clips_per_video == 1 || o.sampling == Sampling::random,
          "clips_per_video is only for random sampling");
  require(o.sampling != Sampling::uniform || (o.stride == 1 && o.fps == 0 && o.sequence_length > 0),
          "uniform sampling needs a sequence_length, and takes no stride or fps");
  require(o.clips.empty() || (o.sampling == Sampling::windows && o.stride == 1 && o.step == 0 &&
                              o.fps == 0 && o.sequence_length == 1),
          "clips names the frames itself, so it takes no sampling, sequence_length, stride, step "
          "or fps");
  for (const ClipRequest& clip : o.clips) {
    require(clip.frames.empty() != clip.times.empty(), "each clip needs either frames or times");
  }
  return o;
}

std::vector<std::int64_t> requested_frames(const ClipRequest& request, const Index& index) {
  std::vector<std::int64_t> frames;
  for (const std::int64_t frame : request.frames) {
    if (frame < -index.frames() || frame >= index.frames()) {
      throw InputError(index.stream->path,
                       fmt::format("has no frame {}; it has {}", frame, index.frames()));
    }
    frames.push_back(frame < 0 ? frame + index.frames() : frame);
  }
  for (const double time : request.times) {
    const auto frame = frame_on_screen(index, time);
    if (!frame) throw InputError(no_frame_at(index, time));
    frames.push_back(*frame);
  }
  return frames;
}

}  // namespace

Dataset::Dataset(const LoaderOptions& options, TensorClient& client, const Poll& poll)
    : options_(checked_sampling(options)),
      client_(client),
      catalog_(make_catalog(
          options, poll, [&](const std::string& file, const InputError&) { skip_or_throw(file); })),
      store_({.stream = options.frames.stream, .cache = options.index_cache},
             [&client](const std::function<void()>& step) { client.post(step); }) {
  const std::int64_t files = std::ssize(catalog_.entries);
  if (!options.clips.empty()) {
    clips_ = std::ssize(options.clips);
  } else if (options.sampling == Sampling::windows && options.sequence_length > 0) {
    count_windows(poll, client.cores());
  } else {
    clips_ = files * options.clips_per_video;
  }
}

void Dataset::count_windows(const Poll& poll, int cores) {
  const auto& entries = catalog_.entries;
  for (std::size_t i = 0, prepared = 0; i < entries.size(); ++i) {
    if (poll && i % 16 == 0) poll();
    while (prepared < std::min(entries.size(), i + 8 * cores)) store_.prepare(entries[prepared++]);
    first_windows_.push_back(clips_);
    try {
      clips_ += sampler(entries[i], *store_.get(entries[i], poll)).windows();
    } catch (const InputError&) {
      skip_or_throw(entries[i].name);
    }
  }
  if (clips_ == 0) throw InputError("no video gives a clip; the first: " + skipped().front());
}

ClipSampler Dataset::sampler(const Source& entry, const Index& index) const {
  ClipSampler sampler(options_, index, entry.excerpt);
  const ShortVideo policy = options_.short_video;
  const bool fills = policy == ShortVideo::repeat || policy == ShortVideo::loop;
  if (sampler.frames() == 0 || (sampler.is_short() && !fills)) {
    const bool whole = sampler.frames() == index.frames();
    throw TooShort(entry.name,
                   fmt::format("is too short for a clip: it has {} frames{}", sampler.frames(),
                               whole ? "" : " between the list's start and end"));
  }
  return sampler;
}

std::int64_t Dataset::file_of(std::int64_t clip) const {
  if (!options_.clips.empty()) return catalog_.clip_files[clip];
  if (first_windows_.empty()) return clip / options_.clips_per_video;
  return std::ranges::upper_bound(first_windows_, clip) - first_windows_.begin() - 1;
}

Clip Dataset::clip(std::int64_t number, std::int64_t epoch, const Poll& poll) {
  const std::int64_t file = file_of(number);
  const Source& entry = catalog_.entries[file];
  const auto random = [&](Purpose purpose) {
    return Random{options_.seed, purpose, std::uint64_t(epoch), std::uint64_t(number)};
  };
  Clip clip{store_.get(entry, poll), {}, {}};
  if (options_.clips.empty()) {
    const ClipSampler clips = sampler(entry, *clip.index);
    const std::int64_t window = first_windows_.empty() ? 0 : number - first_windows_[file];
    if (window >= clips.windows())
      throw InputError(entry.name, "has become shorter since it was counted");
    Random start = random(kStart);
    clip.frames = clips.clip(window, start);
  } else {
    clip.frames = requested_frames(options_.clips[number], *clip.index);
  }
  try {
    clip.recipe = client_.format.recipe(*clip.index->stream, random(kOperations).bits());
  } catch (const UsageError& error) {  // This video is too small for a crop.
    if (!options_.skip_errors) throw;
    throw InputError(error.what());
  }
  return clip;
}

Clip Dataset::choose(Pick& pick, std::int64_t epoch, const Clip* like, const Poll& poll) {
  for (;;) {
    Random random{options_.seed, kReplacement, std::uint64_t(epoch), std::uint64_t(pick.number),
                  std::uint64_t(pick.attempt)};
    const std::int64_t number = pick.attempt == 0 ? pick.number : random.below(clips_);
    pick.chosen = number;
    pick.file = file_of(number);
    try {
      Clip chosen = clip(number, epoch, poll);
      if (!like || chosen.fits(*like)) return chosen;
      if (pick.attempt > 0 && ++pick.attempt < kMostAttempts) continue;
      const auto describe = [](const Clip& c) {
        return fmt::format("{} gives {} frames of {}x{}", c.index->stream->path, c.frames.size(),
                           c.recipe.size.width, c.recipe.size.height);
      };
      throw UsageError(fmt::format(
          "{}, but {}; clips of one batch need one length and size, as ops=\"resize=WxH\" gives",
          describe(*like), describe(chosen)));
    } catch (const InputError&) {
      skip_clip_or_throw(pick);
    }
  }
}

void Dataset::skip_clip_or_throw(Pick& pick) {
  store_.forget(catalog_.entries[pick.file]);  // The file may have been replaced.
  skip_or_throw(catalog_.entries[pick.file].name);
  if (++pick.attempt < kMostAttempts) return;
  throw InputError(
      fmt::format("{} clips in a row were bad; one of them: {}", kMostAttempts, skipped().front()));
}

void Dataset::skip_or_throw(const std::string& file) {
  try {
    throw;
  } catch (const InputError& error) {
    const bool too_short = dynamic_cast<const TooShort*>(&error) != nullptr;
    if (!options_.skip_errors && !(too_short && options_.short_video == ShortVideo::skip)) throw;
    const std::lock_guard lock(mutex_);
    skipped_.try_emplace(file, error.what());
  }
}

std::vector<std::string> Dataset::skipped() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> errors;
  errors.reserve(skipped_.size());
  for (const auto& [file, error] : skipped_) errors.push_back(error);
  return errors;
}

}  // namespace reelfeed
