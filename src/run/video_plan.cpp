#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "run/frame_function.hpp"
#include "run/output_folder.hpp"
#include "run/output_plan.hpp"
#include "run/video_format.hpp"
#include "run/video_timeline.hpp"
#include "sink/join.hpp"
#include "sink/segment_file.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

/// Each segment starts with a key frame, so segments are about as long as x264's default GOP.
constexpr std::int64_t kShortestSegment = kKeyInterval - kKeyInterval / 10;

/// How many output frames `count` of a plan's frames become, from index `first` on.
std::int64_t output_frames(const SourcePlan& plan, std::size_t first, std::size_t count) {
  return plan.slots.empty() ? static_cast<std::int64_t>(count)
                            : plan.slots[first + count] - plan.slots[first];
}

bool only_moves_pixels(const Op& op) {
  using enum Op::Kind;
  constexpr std::array kKinds{resize,      crop, pad,   hflip,        vflip, rotate,
                              deinterlace, fit,  cover, smart_resize, border};
  return std::ranges::count(kKinds, op.kind) > 0;
}

class VideoPlan final : public OutputPlan {
 public:
  VideoPlan(const Settings& settings, std::span<const Source> sources)
      : settings_(settings), sources_(sources), folder_(settings, sources) {
    const OutputSpec& output = settings.output;
    if (!output.names_sources() && needs_own_names(settings, sources)) {
      throw UsageError(fmt::format(
          "{} is one video, but there are {} inputs; for one each, use -o '{}'",
          settings.options.output, settings.shards > 1 ? "several" : std::to_string(sources.size()),
          (output.folder / "{name}").string() + fs::path(output.name).extension().string()));
    }
    for (const std::string& input : settings.options.inputs) {
      std::error_code missing;
      if (!sources.empty() && sources.front().images.empty() &&
          fs::equivalent(input, output.folder, missing)) {
        throw UsageError(
            input +
            ": videos written into this folder would become its inputs; write somewhere else");
      }
    }
    if (const auto fps = settings.options.selection.fps) {
      if (*fps < 0.001 || *fps > 1000)
        throw UsageError("--fps of a video must be from 0.001 to 1000");
      steady_rate_ = exact_rate(*fps);
    }
    try_encoder(settings);  // Bad encoder options fail now, and not at the first segment.
  }

  OutputFolder* folder() override { return &folder_; }

  void resample(SourcePlan& plan) const override {
    if (!steady_rate_) return;
    SteadyFrames steady = steady_frames(*plan.index, plan.selection, *steady_rate_);
    plan.frames = std::move(steady.frames);
    plan.slots = std::move(steady.slots);
  }

  void begin(SourcePlan& plan) override {
    if (settings_.function) plan.size = settings_.function->size_after(plan.size);
    const Ratio rate = steady_rate_
                           ? *steady_rate_
                           : average_rate(source_times(*plan.index, plan.frames, plan.selection),
                                          plan.index->stream->time_base);
    plan.address.size = plan.size;
    plan.address.folder = folder_.parts();
    plan.address.video = video_settings_for(settings_, plan, rate);
    plan.warning = format_note(plan.address.video, name_of(plan.number));
    if (plan.warning.empty()) plan.warning = format_warning(settings_, plan, name_of(plan.number));

    const std::vector<FrameRange> done = folder_.claim(plan);
    if (done.empty()) return;
    for (const auto& [first, count] : segments(plan)) {
      if (std::ranges::binary_search(
              done, FrameRange(plan.frames[first], plan.frames[first + count - 1])) &&
          SegmentFile::is_whole(folder_.parts() / segment_name(plan, first),
                                output_frames(plan, first, count))) {
        std::fill_n(plan.done.begin() + static_cast<std::ptrdiff_t>(first), count, true);
      }
    }
  }

  /// Segments depend on the input alone, so that any number of workers makes the same ones.
  std::size_t share(const SourcePlan& plan, std::size_t first,
                    std::size_t /*least*/) const override {
    const std::size_t rest = plan.frames.size() - first;
    std::size_t least = kShortestSegment;
    if (!plan.slots.empty()) {
      const auto slots = std::span(plan.slots).subspan(first);
      least = std::ranges::lower_bound(slots, slots.front() + kShortestSegment) - slots.begin();
    }
    std::size_t length = OutputPlan::share(plan, first, least);
    // A segment holds whole GOPs, though the next one then decodes a few of its frames again.
    const int gop = settings_.options.gop.value_or(1);
    while (length < rest && output_frames(plan, first, length) % gop != 0) ++length;
    return output_frames(plan, first + length, rest - length) < kShortestSegment / 3 ? rest
                                                                                     : length;
  }

  Address address(const SourcePlan& plan, std::size_t first, std::size_t count) override {
    Address address = plan.address;
    address.name = segment_name(plan, first);
    for (std::size_t i = 0; !plan.slots.empty() && i < count; ++i) {
      address.repeats.push_back(output_frames(plan, first + i, 1));
    }
    return address;
  }

  LastStep last_step(const SourcePlan& plan) override {
    if (plan.finished) return {};
    JoinPlan join = timed_join(plan);
    join.settings = plan.address.video;
    if (plan.index->images.empty()) join.source = plan.index->stream;
    join.index = plan.index;
    join.jumps = plan.index->jumps;
    for (std::size_t i = 0; i < plan.frames.size(); ++i)
      join.frames.insert(join.frames.end(), output_frames(plan, i, 1), plan.frames[i]);
    join.keeps_colours =
        !settings_.function && std::ranges::all_of(settings_.ops, only_moves_pixels);
    join.audio = settings_.options.audio;
    for (const auto& segment : segments(plan)) {
      join.segments.push_back(folder_.parts() / segment_name(plan, segment.first));
    }
    return [join = std::move(join), staging = folder_.staging(0), replace = plan.address.replace,
            path = settings_.output.folder / name_of(plan.number)](CancelToken& cancel) {
      StagedFile file(staging, path);
      std::vector<std::string> warnings = join_segments(join, file, cancel);
      file.sync();
      file.commit(replace);
      std::error_code ignored;
      for (const fs::path& segment : join.segments) fs::remove(segment, ignored);
      return FinishedVideo{Fingerprint::of(path), std::move(warnings)};
    };
  }

 private:
  /// A JoinPlan with only its timestamps and its trimming of the source filled in.
  JoinPlan timed_join(const SourcePlan& plan) const {
    const Selection& selection = plan.selection;
    const Index& index = *plan.index;
    const Ratio tick = index.stream->time_base;
    JoinPlan join;
    join.is_clip = settings_.excerpts && settings_.excerpts->are_clips;
    if (steady_rate_) {
      join.times.resize(plan.slots.back() + 1);
      std::iota(join.times.begin(), join.times.end(), 0);
      join.time_base = {steady_rate_->den, steady_rate_->num};
      join.start = static_cast<double>(index.times[0]) * tick.value() + selection.start.value_or(0);
      join.trim_start = selection.start.value_or(0) > 0;
      join.trim_end = selection.end.has_value();
    } else {
      join.times = source_times(index, plan.frames, selection);
      join.time_base = tick;
      join.start = static_cast<double>(join.times[0]) * tick.value();
      join.trim_start = plan.frames.front() > 0;
      join.trim_end = join.times.back() < index.times.back() || selection.end;
    }
    return join;
  }

  std::string name_of(int source) const { return settings_.output.name_of(sources_[source]); }

  static std::string segment_name(const SourcePlan& plan, std::size_t first) {
    return fmt::format("{}-{}.segment", plan.number, plan.frames[first]);
  }

  /// The first index into `plan.frames` and the length of each segment.
  std::vector<std::pair<std::size_t, std::size_t>> segments(const SourcePlan& plan) const {
    std::vector<std::pair<std::size_t, std::size_t>> all;
    for (std::size_t first = 0; first < plan.frames.size(); first += all.back().second) {
      all.emplace_back(first, share(plan, first, 0));
    }
    return all;
  }

  const Settings& settings_;
  std::span<const Source> sources_;
  OutputFolder folder_;
  std::optional<Ratio> steady_rate_;  ///< By `--fps`.
};

}  // namespace

std::unique_ptr<OutputPlan> plan_video_output(const Settings& settings,
                                              std::span<const Source> sources) {
  return std::make_unique<VideoPlan>(settings, sources);
}

}  // namespace reelfeed
