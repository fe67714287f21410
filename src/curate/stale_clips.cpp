#include "curate/stale_clips.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <system_error>

#include "curate/clip_names.hpp"
#include "curate/text_files.hpp"
#include "io/folder.hpp"
#include "io/name_pattern.hpp"
#include "run/fingerprint_json.hpp"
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

}  // namespace

StaleClips::StaleClips(const Curation& curation, std::span<const InputRow> rows,
                       std::span<const CuratedClip> clips)
    : folder_(curation.files.folder),
      list_(curation.scans() ? curation.work / kListName : ""),
      rows_(rows) {
  std::set<std::filesystem::path> all;
  std::set<std::filesystem::path> kept;
  for (const CuratedClip& clip : clips) {
    all.insert(file_of_clip(clip, curation));
    if (clip.is_kept()) kept.insert(file_of_clip(clip, curation));
  }
  const Existing existing = curation.run.existing;
  if (existing != Existing::overwrite && existing != Existing::resume) return;
  read_list();
  // A resumed list may be a further one, and with no clip to write no run would check the flags.
  const bool asks_journals =
      existing == Existing::overwrite || (curation.options.clips.empty() && !kept.empty());
  Settings settings = curation.settings(CurationPass::write);
  settings.shard = curation.shard;
  settings.shards = curation.shards;
  settings.function_name = curation.function;
  std::map<std::filesystem::path, History> journals;
  if (asks_journals) journals = read_journals_of(settings);
  if (journals.empty() && files_.empty()) return;

  std::vector<Source> sources;
  sources.reserve(rows.size());
  for (const InputRow& row : rows) sources.push_back(row.source);
  const JobIdentity job = identify_job(settings, sources);
  for (const JobInput& input : job.inputs) videos_.push_back(input.place + input.name);
  const std::set<std::string> videos(videos_.begin(), videos_.end());
  const auto is_stale = [&](const std::string& video, const std::filesystem::path& clip) {
    // A clip that a list does not name may be another list's, or that of a row that was skipped.
    return videos.contains(video) && !kept.contains(clip) &&
           (curation.options.clips.empty() || all.contains(clip));
  };
  std::erase_if(files_, [&](const File& file) { return !is_stale(file.video, file.clip); });
  for (const auto& [journal, run] : journals) {
    if (Journal::is_held(journal) || !is_run_of_job(run, job, all)) continue;
    if (existing == Existing::resume && changed_setting(run.job, job)) continue;
    for (const auto& [number, source] : run.sources) {
      const JobInput* input = run.input(number);
      const Claim& claim = source.claim;
      if (!input || !is_stale(input->place + input->name, claim.path())) continue;
      const auto pattern = claim.numbered ? NamePattern::parse(claim.name) : std::nullopt;
      for (const auto& [frame, written] : source.files) {
        const auto name =
            std::filesystem::path(claim.folder) / (pattern ? pattern->name(frame) : claim.name);
        files_.push_back({name, written, input->place + input->name, claim.path()});
      }
    }
  }
  std::vector<std::filesystem::path> paths;
  paths.reserve(files_.size());
  for (const File& file : files_) paths.push_back(folder_ / file.name);
  refuse_inputs(paths, sources);
  write_list(files_);
}

void StaleClips::read_list() {
  if (list_.empty() || !FileStamp::of(list_).exists()) return;
  try {
    read_json_lines(list_, [&](const nlohmann::json& line) {
      const std::filesystem::path name = line.at("name").get<std::string>();
      if (line.at("version") != 1 || name.is_absolute() || std::ranges::count(name, "..") > 0)
        return;
      files_.push_back({name, fingerprint_of(line.at("file")), line.at("video"),
                        line.at("clip").get<std::string>()});
    });
  } catch (const InputError&) {
    files_.clear();  // A damaged list is no reason to remove anything.
  }
}

void StaleClips::write_list(std::span<const File> files) const {
  if (list_.empty()) return;
  if (files.empty()) {
    unlink(list_.c_str());
    return;
  }
  write_durably(list_, [&](StagedFile& list) {
    for (const auto& [name, written, video, clip] : files) {
      const nlohmann::json line{{"version", 1},
                                {"name", name.native()},
                                {"file", fingerprint_json(written)},
                                {"video", video},
                                {"clip", clip.native()}};
      list.append(line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
    }
  });
}

std::size_t StaleClips::remove(std::span<const CuratedClip> clips) const {
  if (files_.empty()) return 0;
  std::set<const InputRow*> read;
  for (const CuratedClip& clip : clips) {
    if (!clip.failed) read.insert(clip.row);
  }
  std::set<std::string> failed;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (!read.contains(&rows_[i])) failed.insert(videos_[i]);
  }
  std::size_t count = 0;
  std::vector<File> left;
  for (const File& file : files_) {
    const std::filesystem::path& name = file.name;
    if (!file.written.matches(folder_ / name, false)) continue;
    if (failed.contains(file.video)) {
      left.push_back(file);
      continue;
    }
    std::error_code error;
    count += std::filesystem::remove(folder_ / name, error) ? 1 : 0;
    if (error) throw OutputError(folder_ / name, "cannot be removed: " + error.message());
    auto above = name.parent_path();
    while (!above.empty() && rmdir((folder_ / above).c_str()) == 0) above = above.parent_path();
  }
  write_list(left);
  return count;
}

}  // namespace reelfeed
