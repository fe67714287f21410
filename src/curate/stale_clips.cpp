#include "curate/stale_clips.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "curate/clip_names.hpp"
#include "io/name_pattern.hpp"
#include "run/fingerprint.hpp"
#include "run/job_identity.hpp"
#include "run/output_folder.hpp"

namespace reelfeed {
namespace {

/// Other jobs may write to the same folder. A run is of this job if it wrote one of the job's
/// clips, or cut the same part of its videos under the same names.
bool is_run_of_job(const History& run, const JobIdentity& job,
                   const std::set<std::filesystem::path>& clips) {
  const auto is_same = [&](const char* flag) {
    const auto value = [&](const JobIdentity& one) {
      return one.settings.contains(flag) ? one.settings.at(flag) : "";
    };
    return value(run.job) == value(job);
  };
  if (job.settings.contains("-o")) return is_same("-o") && is_same("--start") && is_same("--end");
  return std::ranges::any_of(
      run.sources, [&](const auto& source) { return clips.contains(source.second.claim.path()); });
}

struct StaleFile {
  std::filesystem::path name;  ///< Relative to the output folder.
  Fingerprint written;
};

/// What the journals call the videos of which every row has been read.
std::set<std::string> videos_read(const JobIdentity& job, std::span<const InputRow> rows,
                                  std::span<const CuratedClip> clips) {
  std::set<const InputRow*> read;
  for (const CuratedClip& clip : clips) read.insert(clip.row);
  std::set<std::string> videos;
  for (const JobInput& input : job.inputs) videos.insert(input.place + input.name);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!read.contains(&rows[i])) videos.erase(job.inputs[i].place + job.inputs[i].name);
  }
  return videos;
}

std::vector<StaleFile> find_stale_files(const Curation& curation, std::span<const InputRow> rows,
                                        std::span<const CuratedClip> clips) {
  std::set<std::filesystem::path> all;
  std::set<std::filesystem::path> kept;
  for (const CuratedClip& clip : clips) {
    all.insert(file_of_clip(clip, curation));
    if (clip.is_kept()) kept.insert(file_of_clip(clip, curation));
  }
  // A resumed list may be a further one, and with no clip to write no run would check the flags.
  const Existing existing = curation.run.existing;
  if (existing != Existing::overwrite &&
      (existing != Existing::resume || !curation.options.clips.empty() || kept.empty())) {
    return {};
  }
  Settings settings = curation.settings(CurationPass::write);
  settings.shard = curation.shard;
  settings.shards = curation.shards;
  settings.function_name = curation.function;
  const auto journals = read_journals_of(settings);
  if (journals.empty()) return {};

  std::vector<Source> sources;
  sources.reserve(rows.size());
  for (const InputRow& row : rows) sources.push_back(row.source);
  const JobIdentity job = identify_job(settings, sources);
  const std::set<std::string> videos = videos_read(job, rows, clips);
  std::vector<StaleFile> files;
  std::vector<std::filesystem::path> paths;
  for (const auto& [journal, run] : journals) {
    if (Journal::is_held(journal) || !is_run_of_job(run, job, all)) continue;
    if (existing == Existing::resume && changed_setting(run.job, job)) continue;
    for (const auto& [number, source] : run.sources) {
      const JobInput* input = run.input(number);
      const Claim& claim = source.claim;
      if (!input || !videos.contains(input->place + input->name) || kept.contains(claim.path()))
        continue;
      // A clip that a list does not name may be another list's, or that of a row that was skipped.
      if (!curation.options.clips.empty() && !all.contains(claim.path())) continue;
      const auto pattern = claim.numbered ? NamePattern::parse(claim.name) : std::nullopt;
      for (const auto& [frame, written] : source.files) {
        const auto name =
            std::filesystem::path(claim.folder) / (pattern ? pattern->name(frame) : claim.name);
        files.push_back({name, written});
        paths.push_back(curation.files.folder / name);
      }
    }
  }
  refuse_inputs(paths, sources);
  return files;
}

}  // namespace

std::size_t remove_stale_clips(const Curation& curation, std::span<const InputRow> rows,
                               std::span<const CuratedClip> clips) {
  const std::filesystem::path& folder = curation.files.folder;
  std::size_t count = 0;
  for (const auto& [name, written] : find_stale_files(curation, rows, clips)) {
    if (!written.matches(folder / name, false)) continue;
    std::error_code error;
    count += std::filesystem::remove(folder / name, error) ? 1 : 0;
    if (error) throw OutputError(folder / name, "cannot be removed: " + error.message());
    auto above = name.parent_path();
    while (!above.empty() && rmdir((folder / above).c_str()) == 0) above = above.parent_path();
  }
  return count;
}

}  // namespace reelfeed
