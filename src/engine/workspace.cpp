#include "engine/workspace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "io/folder.hpp"
#include "io/name_pattern.hpp"
#include "io/staged_file.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStagingPrefix = "lease-";
/// A killed run may have written files for this long after its last journal line.
constexpr std::int64_t kUnloggedNs = 60'000'000'000;

std::vector<std::string> names_in(const fs::path& folder) {
  std::error_code missing;
  return list_folder(folder, missing);
}

void remove_quietly(const fs::path& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

std::int64_t count_frames(const Claim& claim) {
  std::int64_t count = 0;
  for (const auto& [first, last] : claim.frames) count += last - first + 1;
  return count;
}

}  // namespace

std::vector<FrameRange> to_ranges(std::span<const std::int64_t> frames) {
  std::vector<FrameRange> ranges;
  for (const std::int64_t frame : frames) {
    if (ranges.empty() || ranges.back().second + 1 != frame) ranges.emplace_back(frame, frame);
    ranges.back().second = frame;
  }
  return ranges;
}

Workspace::Workspace(const Settings& settings, std::span<const Source> sources)
    : settings_(settings),
      folder_(settings.output.folder),
      job_(identify_job(settings, sources)),
      prefix_(fmt::format(".reelfeed-{}-", digest(settings.output.name))),
      file_(folder_ / (prefix_ + job_key(job_) + ".journal")),
      work_(fs::path(file_).replace_extension(".work")) {
  const Existing existing = settings.options.existing;
  if (existing == Existing::resume) load_history();
  if (existing == Existing::replace_own) find_own_files();
  if (existing == Existing::refuse && !names_in(work_).empty() &&
      settings.output.format == OutputFormat::video) {
    throw OutputError(
        folder_ / settings.output.name,
        "an unfinished run has parts of it; use --resume, or --overwrite to start again");
  }
}

Workspace::~Workspace() {
  if (!open_) return;
  while (!staging_.empty()) revoke(staging_.begin()->first);
  std::error_code not_empty;
  fs::remove(work_, not_empty);
  try {
    journal_->close();
  } catch (const OutputError&) {
    // On a full disk. The journal then reads like that of a killed run, which is good enough.
  }
}

std::vector<fs::path> Workspace::earlier_journals() const {
  std::vector<fs::path> files;
  for (const std::string& name : names_in(folder_)) {
    if (name.starts_with(prefix_) && name.ends_with(".journal")) files.push_back(folder_ / name);
  }
  std::ranges::sort(files, std::greater(),
                    [](const fs::path& f) { return FileStamp::of(f).modified_ns; });
  return files;
}

void Workspace::load_history() {
  if (FileStamp::of(file_).exists()) journal_.emplace(file_);
  auto candidates = journal_ ? std::vector{file_} : earlier_journals();
  for (const fs::path& file : candidates) {
    history_ = History::read(file);
    if (!history_) continue;
    if (const auto change = difference(history_->job, job_)) {
      throw OutputError(
          settings_.options.output,
          fmt::format("cannot resume, since {}; use --overwrite to start again", *change));
    }
    return open();
  }
}

void Workspace::find_own_files() {
  for (const fs::path& file : earlier_journals()) {
    const auto history = History::read(file);
    if (!history || Journal::is_held(file)) continue;
    const std::int64_t ended =
        FileStamp::of(file).modified_ns + (history->closed ? 0 : kUnloggedNs);
    for (const auto& source : history->sources) {
      for (const auto& [frame, path] : existing(source.second.claim)) {
        const std::int64_t written = FileStamp::of(path).modified_ns;
        if (written >= history->started_ns && written <= ended) own_files_.insert(path);
      }
    }
  }
}

const SourceHistory* Workspace::history(int source) const {
  return history_ && history_->sources.contains(source) ? &history_->sources.at(source) : nullptr;
}

std::optional<std::int64_t> Workspace::finished_frames(int source) const {
  const SourceHistory* past = history(source);
  if (!past || !past->finished) return std::nullopt;
  const std::int64_t frames = count_frames(past->claim);
  const bool whole = std::ssize(existing(past->claim)) == (past->claim.numbered ? frames : 1);
  return whole ? std::optional(frames) : std::nullopt;
}

std::map<std::int64_t, fs::path> Workspace::existing(const Claim& claim) const {
  const fs::path folder = folder_ / claim.folder;
  const auto pattern = claim.numbered ? NamePattern::parse(claim.name) : std::nullopt;
  std::map<std::int64_t, fs::path> files;
  if (!pattern) {
    std::error_code missing;
    if (fs::exists(fs::symlink_status(folder / claim.name, missing)))
      files[0] = folder / claim.name;
    return files;
  }
  for (const std::string& name : names_in(folder)) {
    const std::int64_t number = pattern->number(name).value_or(-1);
    const auto range = std::ranges::lower_bound(claim.frames, number, {}, &FrameRange::second);
    if (range != claim.frames.end() && range->first <= number) files[number] = folder / name;
  }
  return files;
}

bool Workspace::claim(int source, const Claim& claim) {
  const bool overwrite =
      settings_.options.existing == Existing::overwrite || (history_ && history_->overwrite);
  const bool resumed = history(source) != nullptr;
  if (!overwrite && !resumed) {
    for (const auto& [frame, path] : existing(claim)) {
      if (own_files_.contains(path)) continue;
      const bool own_mode = settings_.options.existing == Existing::replace_own;
      throw OutputError(path, fmt::format("exists already{}; use --overwrite to replace it{}",
                                          own_mode ? ", and is not as reelfeed wrote it" : "",
                                          !open_ && !own_mode && FileStamp::of(file_).exists()
                                              ? ", or --resume to do only what is missing"
                                              : ""));
    }
  }
  if (!open_) open();
  make_folder(folder_ / claim.folder);
  if (!resumed) journal_->begin(source, claim);
  return overwrite || resumed;
}

void Workspace::open() {
  const Existing existing = settings_.options.existing;
  make_folder(folder_);
  if (!journal_) journal_.emplace(file_);
  for (const fs::path& file : std::exchange(own_files_, {})) remove_quietly(file);
  if (existing == Existing::overwrite || existing == Existing::replace_own) {
    // What these journals call done is about to be replaced.
    for (fs::path file : earlier_journals()) {
      if (file == file_ || Journal::is_held(file)) continue;
      remove_quietly(file);
      remove_quietly(file.replace_extension(".work"));
    }
  }
  if (history_) {
    journal_->continue_after(*history_);
  } else {
    journal_->start(job_, existing == Existing::overwrite);
  }
  for (const std::string& name : names_in(work_)) {
    if (!history_ || name.starts_with(kStagingPrefix)) remove_staging(work_ / name);
  }
  make_folder(work_);
  open_ = true;
}

fs::path Workspace::staging(int rank) {
  if (!staging_.contains(rank)) {
    // A name that no process of an earlier run or lease can know.
    const fs::path folder =
        work_ / fmt::format("{}{}-{:08x}", kStagingPrefix, rank, std::random_device()());
    make_folder(folder);
    staging_[rank] = folder;
  }
  return staging_[rank];
}

void Workspace::revoke(int rank) {
  if (const auto entry = staging_.extract(rank)) remove_staging(entry.mapped());
}

void Workspace::remove_staging(const fs::path& folder) {
  // The rename is the atomic step; a live writer could otherwise keep the folder from emptying.
  const fs::path doomed = folder.string() + "-revoked";
  std::error_code error;
  fs::rename(folder, doomed, error);
  remove_quietly(error ? folder : doomed);
}

void Workspace::succeed() {
  staging_.clear();
  if (open_) remove_quietly(work_);
}

}  // namespace reelfeed
