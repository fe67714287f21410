#include "run/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "io/folder.hpp"
#include "io/staged_file.hpp"
#include "run/output_folder.hpp"
#include "run/report_file.hpp"

namespace reelfeed {
namespace {

std::vector<Source> checked_sources(const Settings& settings, Statistics& statistics) {
  if (settings.find_sources) return settings.find_sources(statistics);
  const RunOptions& options = settings.options;
  std::vector<std::string> skipped;
  std::vector<std::string> left_out;
  auto sources = find_sources(options.inputs, options.keep_going ? &skipped : nullptr, &left_out,
                              own_folders(settings, statistics));
  if (sources.empty()) throw InputError(skipped.front());
  for (const auto& why : skipped) statistics.add_skipped(why);
  for (const auto& note : left_out) statistics.add_warning(note);
  if (skipped.empty()) check_flags_against(sources, options);
  mirror_tree(settings.output, sources);
  if (!options.report.empty()) check_report_file(options, sources);
  std::vector<Source> own;
  for (std::size_t i = settings.shard; i < sources.size(); i += settings.shards)
    own.push_back(std::move(sources[i]));
  if (settings.shards > 1) {
    statistics.add_warning(fmt::format("this process took only shard {} of {}: {} of the {} inputs",
                                       settings.shard, settings.shards, own.size(),
                                       sources.size()));
  }
  return own;
}

}  // namespace

void check_flags_against(std::span<const Source> sources, const RunOptions& options) {
  const auto is_video = [](const Source& source) { return source.images.empty(); };
  if (options.rate && std::ranges::all_of(sources, is_video))
    throw UsageError("--rate is for inputs that are images; to change a video's rate, use --fps");
  if (options.stream != 0 && std::ranges::none_of(sources, is_video))
    throw UsageError("--stream is for inputs that are videos; images have only stream 0");
}

LeaveOut own_folders(const Settings& settings, Statistics& statistics) {
  return [&](const std::filesystem::path& /*given*/, const std::filesystem::path& subfolder) {
    std::error_code missing;
    if (std::filesystem::equivalent(subfolder, settings.options.index_cache, missing)) return true;
    if (!std::filesystem::equivalent(subfolder, settings.output.folder, missing)) return false;
    const auto names = list_folder(subfolder, missing);
    if (!names.empty() &&
        std::ranges::none_of(names, [](auto& name) { return name.starts_with(".reelfeed-"); })) {
      statistics.add_warning(subfolder.string() + " is the output folder, so it is not searched");
    }
    return true;
  };
}

void mirror_tree(const OutputSpec& output, std::span<Source> sources) {
  if (!output.numbered || output.names_sources() || std::ranges::none_of(sources, &Source::nested))
    return;
  for (Source& source : sources) {
    source.label = source.relative_path;
    source.one_of_several = true;
  }
}

Job::Job(const Settings& settings, Statistics& statistics, CancelToken& cancel)
    : settings_(settings),
      statistics_(statistics),
      sources_(checked_sources(settings, statistics)),
      output_(plan_output(settings, sources_)),
      dispatcher_(settings, sources_, *output_, statistics, cancel) {}

RunReport Job::conclude(int ranks) {
  RunReport report = statistics_.finish();
  if (!dispatcher_.has_output() && !sources_.empty()) {
    const std::size_t others = report.skipped.size() - 1;
    throw InputError(report.skipped.front() +
                     (others > 0 ? fmt::format("; {} more failed too", others) : ""));
  }
  OutputFolder* folder = output_->folder();
  if (folder && report.skipped.empty()) folder->succeed();
  report.shard = settings_.shard;
  report.shards = settings_.shards;
  report.ranks = ranks;
  if (!settings_.report.empty()) write_text_file(settings_.report, report.to_json());
  return report;
}

void notify(const RunObserver& observer, std::span<const TaskRecord> tasks,
            const Progress& progress) {
  if (observer.on_task) std::ranges::for_each(tasks, observer.on_task);
  if (observer.on_progress && !observer.on_progress(progress)) throw Cancelled();
}

}  // namespace reelfeed
