#include "engine/job.hpp"

#include <algorithm>

#include "engine/workspace.hpp"
#include "io/folder.hpp"
#include "io/input_file.hpp"
#include "io/staged_file.hpp"

namespace reelfeed {
namespace {

/// A report replaces an earlier report, and nothing else unasked.
void check_report_file(const RunOptions& options, std::span<const Source> sources) {
  const std::filesystem::path file = options.report;
  refuse_inputs({&file, 1}, sources);
  if (std::filesystem::absolute(file).lexically_normal() ==
      std::filesystem::absolute(options.output).lexically_normal()) {
    throw UsageError("--report and -o name the same file");
  }
  if (!FileStamp::of(file).exists()) return;
  if (!std::filesystem::is_regular_file(file)) throw OutputError(file, "is not a regular file");
  if (FileStamp::of(file).size == 0 || options.existing == Existing::overwrite) return;
  try {
    std::vector<std::uint8_t> content;
    InputFile(file).read_all(content);
    RunReport::from_json({content.begin(), content.end()});
  } catch (const InputError&) {
    throw OutputError(file, "exists already and is no report; use --overwrite to replace it");
  }
}

std::vector<Source> checked_sources(const RunOptions& options, Statistics& statistics) {
  std::vector<std::string> skipped;
  auto sources = find_sources(options.inputs, options.keep_going ? &skipped : nullptr);
  if (sources.empty()) throw InputError(skipped.front());
  for (const auto& why : skipped) statistics.add_skipped(why);
  if (!options.report.empty()) check_report_file(options, sources);
  return sources;
}

}  // namespace

Job::Job(const Settings& settings, Statistics& statistics, Pulse& pulse)
    : settings_(settings),
      statistics_(statistics),
      sources_(checked_sources(settings.options, statistics)),
      destination_(open_destination(settings, sources_)),
      dispatcher_(settings, sources_, *destination_, statistics, pulse) {}

RunReport Job::conclude(int ranks) {
  if (Workspace* workspace = destination_->workspace()) workspace->succeed();
  RunReport report = statistics_.finish();
  report.ranks = ranks;
  if (!settings_.options.report.empty())
    write_text_file(settings_.options.report, report.to_json());
  return report;
}

void notify(const RunObserver& observer, std::span<const TaskRecord> tasks,
            const Progress& progress) {
  if (observer.on_task) std::ranges::for_each(tasks, observer.on_task);
  if (observer.on_progress && !observer.on_progress(progress)) throw Cancelled();
}

}  // namespace reelfeed
