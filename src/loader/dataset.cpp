#include "loader/dataset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "input/index_survey.hpp"
#include "io/unavailable.hpp"
#include "loader/collate.hpp"
#include "loader/sampling_options.hpp"
#include "plan/buckets.hpp"

namespace reelfeed {
namespace {

constexpr int kMostAttempts = 200;
/// A bucket may have only bad videos. Those of the others can be cropped to its size.
constexpr int kAttemptsInBucket = 20;

}  // namespace

Dataset::Dataset(const LoaderOptions& options, TensorClient& client, const Poll& poll)
    : options_(checked_sampling(options)),
      catalog_(make_catalog(options, poll,
                            [&](const std::string& file, const InputError& error) {
                              skip_or_throw(file);
                              note_if_unavailable(error);
                            })),
      planner_(options, catalog_.cameras),
      shape_{std::max<std::size_t>(catalog_.cameras.size(), 1),
             static_cast<std::size_t>(options.views.value_or(Views{}).count()),
             options.views.has_value()},
      store_({.stream = options.frames.stream, .cache = options.index_cache},
             [&client](const std::function<void()>& step) { client.post(step); }),
      table_(make_table(poll, client.cores())) {}

void Dataset::set_rounding(Rounding rounding, int cores) {
  const Rounding before = std::exchange(rounding_, rounding);
  try {
    table_ = make_table({}, cores);
  } catch (...) {
    rounding_ = before;
    throw;
  }
}

bool Dataset::has_windows() const {
  return options_.sampling == Sampling::windows && options_.sequence_length > 0 &&
         options_.clips.empty() && !has_view_grid(options_);
}

ClipTable Dataset::make_table(const Poll& poll, int cores) {
  const bool has_own_clips = !options_.clips.empty();
  const bool has_buckets = !options_.buckets.empty();
  std::vector<std::int64_t> counts(catalog_.rows(), options_.clips_per_video);
  std::vector<int> buckets(has_buckets ? counts.size() : 0);
  if (has_windows() || has_buckets) {
    std::ranges::fill(counts, 0);
    visit_rows(poll, cores, [&](std::int64_t row, const CameraVideo& video) {
      if (has_buckets) {
        const Recipe shown = planner_.recipe(video, 0, {});
        buckets[row] = nearest_bucket(
            options_.buckets, shown.size.width * shown.pixel_aspect.value(), shown.size.height);
      }
      counts[row] = has_windows() ? planner_.sampler(video).windows() : options_.clips_per_video;
    });
    if (std::ranges::max(counts) == 0)
      throw InputError("no video gives a clip; the first: " + skipped().front());
  }
  if (!has_own_clips) return {counts, catalog_.weights, buckets};

  const auto of_clips = [&]<typename T>(const std::vector<T>& of_rows) {
    std::vector<T> values;
    if (of_rows.empty()) return values;
    for (const std::int64_t row : catalog_.clip_files) values.push_back(of_rows.at(row));
    return values;
  };
  return {std::vector<std::int64_t>(options_.clips.size(), 1), of_clips(catalog_.weights),
          of_clips(buckets)};
}

void Dataset::visit_rows(const Poll& poll, int cores,
                         const std::function<void(std::int64_t, const CameraVideo&)>& visit) {
  const std::int64_t rows = catalog_.rows();
  IndexSurvey survey(
      store_, rows, [&](std::int64_t row) { return catalog_.source(row); },
      options_.buckets.empty() ? IndexSurvey::Need::times : IndexSurvey::Need::times_and_size,
      catalog_.has_urls ? std::max(cores, 16) : cores);
  for (std::int64_t row = 0; row < rows; ++row) {
    if (poll && row % 256 == 0) poll();
    const Source source = catalog_.source(row);
    try {
      visit(row, video_of(row, 0, source, survey.next(source, poll)));
    } catch (const InputError& error) {
      skip_row_or_throw(row);
      note_if_unavailable(error);
    }
  }
}

void Dataset::note_if_unavailable(const InputError& error) {
  if (unavailable_.empty() && is_unavailable(error)) unavailable_ = error.what();
}

void Dataset::check_same_for_all_ranks() const {
  if (unavailable_.empty()) return;
  throw InputError(unavailable_ +
                   "; it cannot be skipped, as other ranks may have counted its clips. Start "
                   "again, or leave it out");
}

CameraVideo Dataset::video_of(std::int64_t row, std::size_t camera, const Source& source,
                              std::shared_ptr<const Index> index) const {
  return {catalog_.cameras.empty() ? "" : catalog_.cameras[camera], std::move(index),
          source.excerpt, catalog_.offset(row, camera), rounding_};
}

CameraVideo Dataset::open(std::int64_t row, std::size_t camera, const Poll& poll) {
  const Source source = catalog_.source(row, camera);
  return video_of(row, camera, source, store_.get(source, poll));
}

ClipTable::Drawn Dataset::resolve(std::int64_t draw, std::int64_t epoch) const {
  Random random{options_.seed, std::uint64_t(Purpose::weights), std::uint64_t(epoch),
                std::uint64_t(draw)};
  ClipTable::Drawn drawn =
      table_.resolve(draw, catalog_.weights.empty() ? 0.5 : random.between(0, 1));
  if (!options_.clips.empty()) drawn.row = catalog_.clip_files[drawn.clip];
  return drawn;
}

std::int64_t Dataset::file_of(std::int64_t draw, std::int64_t epoch) const {
  return resolve(draw, epoch).row;
}

void Dataset::prepare(std::int64_t draw, std::int64_t epoch) {
  const std::int64_t row = file_of(draw, epoch);
  for (std::size_t camera = 0; camera < shape_.cameras; ++camera)
    store_.prepare(catalog_.source(row, camera));
}

void Dataset::await_indexes(std::int64_t draw, std::int64_t epoch, const Poll& poll) {
  const std::int64_t row = file_of(draw, epoch);
  try {
    for (std::size_t camera = 0; camera < shape_.cameras; ++camera) open(row, camera, poll);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): choose() meets it again.
  }
}

std::int64_t Dataset::replacement(const Pick& pick, std::int64_t epoch) const {
  Random random{options_.seed, std::uint64_t(Purpose::replacement), std::uint64_t(epoch),
                std::uint64_t(pick.number), std::uint64_t(pick.attempt)};
  return pick.attempt <= kAttemptsInBucket ? table_.draw_beside(pick.number, random.bits())
                                           : random.below(clips());
}

SampleKey Dataset::key_of(std::int64_t draw, const ClipTable::Drawn& drawn, std::int64_t epoch,
                          int bucket) const {
  // Weights can draw a clip twice in an epoch, and each draw makes its own random choices.
  const std::int64_t number = catalog_.weights.empty() ? drawn.clip : draw;
  const std::int64_t windows = has_windows() ? table_.clips_of(drawn.row) : 0;
  return {epoch, number, drawn.clip, drawn.window, bucket, windows};
}

Sample Dataset::plan(std::int64_t draw, std::int64_t epoch, int bucket, const Poll& poll) {
  const ClipTable::Drawn drawn = resolve(draw, epoch);
  std::vector<CameraVideo> videos;
  videos.reserve(shape_.cameras);
  for (std::size_t camera = 0; camera < shape_.cameras; ++camera)
    videos.push_back(open(drawn.row, camera, poll));
  return planner_.plan(videos, key_of(draw, drawn, epoch, bucket));
}

Sample Dataset::peek(std::int64_t draw, std::int64_t epoch, const Poll& poll) try {
  if (options_.sample_function) return {};
  return plan(draw, epoch, table_.bucket_of(draw), poll);
} catch (const Error&) {
  return {};
}

Sample Dataset::choose(Pick& pick, std::int64_t epoch, std::span<const Clip> like,
                       const Poll& poll) {
  for (;;) {
    const std::int64_t draw = pick.attempt == 0 ? pick.number : replacement(pick, epoch);
    const ClipTable::Drawn drawn = resolve(draw, epoch);
    pick.chosen = drawn.clip;
    pick.file = drawn.row;
    if (const auto bad = catalog_.skipped_clips.find(drawn.clip);
        bad != catalog_.skipped_clips.end()) {
      if (++pick.attempt < kMostAttempts) continue;
      throw InputError(bad->second);
    }
    try {
      Sample sample = plan(draw, epoch, table_.bucket_of(pick.number), poll);
      if (like.empty() || same_shapes(sample, like)) return sample;
      if (pick.attempt > 0 && ++pick.attempt < kMostAttempts) continue;
      for (std::size_t i = 0; i < like.size(); ++i) require_same_shape(like[i], sample[i]);
    } catch (const InputError&) {
      skip_clip_or_throw(pick);
    }
  }
}

Sample Dataset::sample_for_sizing(Pick& pick, const Poll& poll) {
  // A sampling function is told more of a video than its outline has.
  if (options_.sample_function) return choose(pick, 0, {}, poll);
  const ClipTable::Drawn drawn = resolve(pick.number, 0);
  const auto source_of = [&](std::int64_t camera) { return catalog_.source(drawn.row, camera); };
  IndexSurvey survey(store_, static_cast<std::int64_t>(shape_.cameras), source_of,
                     IndexSurvey::Need::times_and_size, 1);
  try {
    std::vector<CameraVideo> videos;
    for (std::size_t camera = 0; camera < shape_.cameras; ++camera) {
      const Source source = catalog_.source(drawn.row, camera);
      videos.push_back(video_of(drawn.row, camera, source, survey.next(source, poll)));
    }
    return planner_.plan(videos, key_of(pick.number, drawn, 0, table_.bucket_of(pick.number)));
  } catch (const InputError&) {
    return choose(pick, 0, {}, poll);
  }
}

void Dataset::skip_clip_or_throw(Pick& pick) {
  for (std::size_t camera = 0; camera < shape_.cameras; ++camera)
    store_.doubt(catalog_.source(pick.file, camera));  // The file may have been replaced.
  skip_row_or_throw(pick.file);
  if (++pick.attempt < kMostAttempts) return;
  try {
    throw;
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{} clips in a row were bad; the last: {}", kMostAttempts, error.what()));
  }
}

void Dataset::skip_row_or_throw(std::int64_t row) {
  skip_or_throw(std::string(catalog_.name(row)), catalog_.row_name(row));
}

void Dataset::skip_or_throw(const std::string& file, const std::string& row_name) {
  try {
    throw;
  } catch (const InputError& error) {
    const std::string message = row_name.empty() ? error.what() : row_name + ": " + error.what();
    const bool too_short = dynamic_cast<const TooShort*>(&error) != nullptr;
    if (!options_.skip_errors && !(too_short && options_.short_video == ShortVideo::skip)) {
      if (row_name.empty()) throw;
      throw InputError(message);
    }
    const std::lock_guard lock(mutex_);
    skipped_.try_emplace(file + "\n" + row_name, message);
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
