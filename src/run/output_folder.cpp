#include "run/output_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <random>
#include <system_error>
#include <utility>

#include "core/digest.hpp"
#include "io/folder.hpp"
#include "io/name_pattern.hpp"
#include "io/staged_file.hpp"
#include "reelfeed/error.hpp"
#include "run/changed_inputs.hpp"
#include "run/job_identity.hpp"
#include "run/journal_upgrade.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLeasePrefix = "lease-";

/// The names in a folder, sorted by their bytes. A folder that is missing has none.
std::vector<std::string> entries_of(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

void remove_tree(const fs::path& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

void remove_lease_folder(const fs::path& folder) {
  // The rename is the atomic step; a live writer could otherwise keep the folder from emptying.
  const fs::path doomed = folder.string() + "-revoked";
  std::error_code error;
  fs::rename(folder, doomed, error);
  remove_tree(error ? folder : doomed);
}

fs::path work_folder_of(fs::path journal) { return journal.replace_extension(".work"); }

bool has_segments(const fs::path& journal) {
  return std::ranges::any_of(entries_of(work_folder_of(journal)),
                             [](auto& name) { return !name.starts_with(kLeasePrefix); });
}

std::vector<FrameRange> runs_of(std::span<const std::int64_t> frames) {
  std::vector<FrameRange> ranges;
  for (const std::int64_t frame : frames) {
    if (ranges.empty() || ranges.back().second + 1 != frame) ranges.emplace_back(frame, frame);
    ranges.back().second = frame;
  }
  return ranges;
}

[[noreturn]] void refuse_file(const fs::path& file, bool changed, bool resumable) {
  throw OutputError(file, fmt::format("exists already{}; use --overwrite to replace it{}",
                                      changed ? ", and is not as reelfeed wrote it" : "",
                                      resumable ? ", or --resume to do only what is missing" : ""));
}

[[noreturn]] void refuse_mix(const fs::path& file, const fs::path& pattern) {
  throw OutputError(file,
                    fmt::format("is a frame of another job, and would be mixed with this job's; "
                                "remove the files of {} or write to another folder",
                                pattern.string()));
}

/// Shards share a folder, and must not take each other's journals for those of earlier runs.
std::string journal_prefix(const Settings& settings) {
  const std::string shard =
      settings.shards > 1 ? fmt::format(" {}/{}", settings.shard, settings.shards) : "";
  return fmt::format(".reelfeed-{}-", digest(settings.output.name + shard));
}

}  // namespace

std::map<fs::path, History> read_journals_of(const Settings& settings) {
  const fs::path& folder = settings.output.folder;
  const std::string prefix = journal_prefix(settings);
  std::map<fs::path, History> journals;
  for (const std::string& name : entries_of(folder)) {
    if (!name.starts_with(prefix) || !name.ends_with(".journal")) continue;
    try {
      if (auto history = History::read(folder / name))
        journals[folder / name] = std::move(*history);
    } catch (const OutputError&) {
      // An unreadable journal is ignored here. If it is to be resumed, load_history() reports it.
    }
  }
  return journals;
}

OutputFolder::OutputFolder(const Settings& settings, std::span<const Source> sources)
    : settings_(settings),
      sources_(sources),
      folder_(settings.output.folder),
      job_(identify_job(settings, sources)),
      file_(folder_ / (journal_prefix(settings) + job_key(job_) + ".journal")),
      work_(work_folder_of(file_)),
      classic_(settings.options.classic || settings.options.existing == Existing::replace_own) {
  std::vector<fs::path> outputs;
  for (int i = 0; i < std::ssize(sources); ++i) {
    for (auto& file : files_of(claim_of(i))) outputs.push_back(std::move(file.second));
  }
  refuse_inputs(outputs, sources);
  read_journals();
  if (settings.options.existing == Existing::resume) load_history();
  if (settings.options.existing != Existing::overwrite && !history_) refuse_to_restart();
}

OutputFolder::~OutputFolder() {
  if (!open_) return;
  locks_.clear();
  while (!staging_.empty()) revoke(staging_.begin()->first);
  std::error_code not_empty;
  fs::remove(work_, not_empty);
  try {
    journal_->close();
  } catch (const OutputError&) {
    // On a full disk. The journal then reads like that of a killed run, which is good enough.
  }
}

Claim OutputFolder::claim_of(int source, std::vector<FrameRange> frames, int threads) const {
  const fs::path name = settings_.output.name_of(sources_[source]);
  return {name.parent_path(), name.filename(), settings_.output.numbered, std::move(frames),
          threads};
}

OutputFolder::Files OutputFolder::files_of(const Claim& claim) {
  const fs::path folder = folder_ / claim.folder;
  const auto pattern = claim.numbered ? NamePattern::parse(claim.name) : std::nullopt;
  Files files;
  if (!pattern) {
    std::error_code missing;
    if (fs::exists(fs::symlink_status(folder / claim.name, missing)))
      files[0] = folder / claim.name;
    return files;
  }
  // All sources may share one folder, so the listing is cached. It expires after 20 times as long
  // as it took, which limits listing to a twentieth of the time.
  const auto now = Clock::now();
  if (folder != listed_ || now > listing_expires_ || !settings_.output.names_sources()) {
    listed_ = folder;
    listing_ = entries_of(folder);
    listing_expires_ = now + 20 * (Clock::now() - now);
  }
  for (auto name = std::ranges::lower_bound(listing_, pattern->prefix());
       name != listing_.end() && name->starts_with(pattern->prefix()); ++name) {
    if (const auto number = pattern->number(*name)) files[*number] = folder / *name;
  }
  return files;
}

void OutputFolder::refuse_other_padding(const Claim& claim) const {
  const auto pattern = claim.numbered ? NamePattern::parse(claim.name) : std::nullopt;
  if (!pattern) return;
  const std::string& prefix = pattern->prefix();
  // These two names differ only in the last digit of the number.
  const std::string zero = pattern->name(0);
  const std::string one = pattern->name(1);
  const std::string suffix(std::ranges::mismatch(zero, one).in1 + 1, zero.end());
  for (auto name = std::ranges::lower_bound(listing_, prefix);
       name != listing_.end() && name->starts_with(prefix); ++name) {
    const bool numbered =
        name->size() > prefix.size() + suffix.size() && name->ends_with(suffix) &&
        name->find_first_not_of("0123456789", prefix.size()) >= name->size() - suffix.size();
    if (numbered && !pattern->number(*name) && begins_like_image(listed_ / *name))
      refuse_mix(listed_ / *name, listed_ / fmt::format("{}[0-9]*{}", prefix, suffix));
  }
}

const SourceHistory* OutputFolder::past_of(int source) const {
  return history_ && history_->sources.contains(source) ? &history_->sources.at(source) : nullptr;
}

void OutputFolder::read_journals() {
  found_ = read_journals_of(settings_);
  for (auto& journal : found_) {
    for (const auto& source : journal.second.sources)
      claims_.emplace(source.second.claim.path(), std::pair(&journal, &source.second));
  }
}

/// The job goes on from its own journal or, if its inputs were others then, from all journals that
/// have its settings and some of its inputs or outputs.
void OutputFolder::load_history() {
  const auto upgraded = [&](History history) {
    if (history.version == 1) match_to_job(history, job_, settings_, sources_);
    return history;
  };
  const auto refuse = [&](const std::string& change) {
    throw OutputError(
        settings_.options.output,
        fmt::format("cannot resume, since {}; use --overwrite to start again{}", change,
                    change.starts_with("fn was") && change.find("fn_version") != std::string::npos
                        ? ", or give the old fn_version if the results are the same"
                        : ""));
  };
  std::vector<fs::path> outputs;
  outputs.reserve(sources_.size());
  for (int i = 0; i < std::ssize(sources_); ++i) outputs.push_back(claim_of(i).path());
  const ChangedInputs inputs(job_, std::move(outputs));

  std::vector<std::pair<fs::path, History>> earlier;
  std::optional<std::string> change;
  const FileStamp stamp = FileStamp::of(file_);
  if (stamp.exists()) journal_.emplace(file_);
  // It is read again, now that no other run can add to it. A power cut may have emptied it.
  if (auto own = History::read(file_)) {
    earlier.emplace_back(file_, upgraded(std::move(*own)));
    if (const auto other = changed_setting(earlier[0].second.job, job_)) refuse(*other);
  } else {
    for (const auto& [file, found] : found_) {
      History history = upgraded(found);
      if (!inputs.overlap(history)) continue;
      if (const auto other = changed_setting(history.job, job_)) {
        change = other;
      } else if (Journal::is_held(file)) {
        throw OutputError(folder_, "another reelfeed is doing this same job");
      } else {
        earlier.emplace_back(file, std::move(history));
      }
    }
  }
  if (earlier.empty() && stamp.exists())
    earlier.emplace_back(file_, History::lost(job_, stamp.modified_ns));
  if (earlier.empty() && change) refuse(*change);
  if (earlier.empty()) return;
  std::ranges::sort(earlier, std::greater(), [](auto& one) { return one.second.last_line_ns; });
  history_file_ = earlier[0].first;
  std::vector<History> histories;
  for (auto& [file, history] : earlier) {
    if (file != history_file_) merged_.push_back(file);
    histories.push_back(std::move(history));
  }
  history_ = inputs.renumbered(histories, settings_.output.is_in_parts());
  history_->renumbered |= history_file_ != file_;
  // `--overwrite` was given for the inputs of that time alone, and must replace no file of others.
  const auto has_files = [&](int source) { return !files_of(claim_of(source)).empty(); };
  history_->overwrite = history_->overwrite && histories.size() == 1 &&
                        std::ranges::none_of(inputs.new_to(histories[0]), has_files);
  for (auto former = history_->sources.lower_bound(static_cast<int>(sources_.size()));
       former != history_->sources.end(); ++former) {
    const Claim& claim = former->second.claim;
    const JobInput& input = history_->former[former->first - sources_.size()];
    const JobInput* stranger = inputs.stranger_at(claim.path(), input, *history_);
    if (!stranger) {
      former_.emplace(claim.path(), &former->second);
    } else if (!files_of(claim).empty()) {
      refuse(fmt::format("{} was made of {}{}, and would now be made of {}",
                         (folder_ / claim.path()).string(), input.name,
                         input.name == stranger->name ? " in another folder" : "", stranger->path));
    }
  }
  open();
}

/// Refuses a restart now: it would empty the job's journal, and only later find the job's files.
void OutputFolder::refuse_to_restart() {
  const auto same = found_.find(file_);
  if (same == found_.end() || (classic_ && same->second.classic)) return;
  for (const auto& source : same->second.sources) {
    const Claim& claim = source.second.claim;
    for (const auto& [frame, file] : files_of(claim)) {
      if (claim.has(frame)) refuse_file(file, false, true);
    }
  }
  if (has_segments(file_)) {
    throw OutputError(
        folder_ / settings_.output.name,
        "an unfinished run has parts of it; use --resume, or --overwrite to start again");
  }
}

bool OutputFolder::is_whole(const SourceHistory& past, std::int64_t frame,
                            const fs::path& file) const {
  const bool is_video = settings_.output.is_in_parts();
  if (const Fingerprint* written = past.fingerprint(frame)) {
    // A video is synced before it gets its name.
    return written->matches(
        file, !is_video && history_->may_be_unsynced(FileStamp::of(file).modified_ns));
  }
  return (is_video ? past.finished : past.is_done(frame)) && is_complete(file);
}

/// Whether this job wrote the file or, in a classic run, whether an earlier classic run did.
bool OutputFolder::is_own(const Claim& claim, const SourceHistory* past, std::int64_t frame,
                          const fs::path& file) {
  const FileStamp stamp = FileStamp::of(file);
  bool claimed_by_other = false;
  for (auto [entry, end] = claims_.equal_range(claim.path()); entry != end; ++entry) {
    const auto& [journal, source] = entry->second;
    claimed_by_other |= journal->first != history_file_;
    if (history_ || !classic_ || !journal->second.classic || !source->claim.has(frame)) continue;
    const Fingerprint* written = source->fingerprint(frame);
    if (written ? written->matches(file, false) : journal->second.was_running(stamp.modified_ns))
      return true;
  }
  if (!history_ || !claim.has(frame)) return false;
  const bool in_time = !claimed_by_other && history_->was_running(stamp.modified_ns);
  // The journal's "begin" line for the source may have been lost in a power cut.
  if (!past) return in_time && !history_->closed;
  if (const Fingerprint* written = past->fingerprint(frame)) {
    // A damaged file has its old size or is incomplete. Any other was replaced by someone else.
    return stamp.size == written->size || !is_complete(file) ||
           (in_time && !history_->earlier_runs.empty());
  }
  const bool was_whole = past->finished || (claim.numbered && past->is_done(frame));
  return in_time || stamp.size == 0 ||
         (was_whole &&
          (history_->was_running(stamp.modified_ns - History::kUnloggedNs) || !is_complete(file)));
}

bool OutputFolder::is_outdated(const Claim& claim, std::int64_t frame, const fs::path& file) {
  const auto [first, end] = former_.equal_range(claim.path());
  return std::any_of(first, end, [&](const auto& former) {
    // is_own() would take any file that was written during a run for a damaged one.
    const SourceHistory& past = *former.second;
    const Fingerprint* written = past.fingerprint(frame);
    return written ? written->matches(file, false) || !is_complete(file)
                   : is_own(past.claim, &past, frame, file);
  });
}

std::optional<std::int64_t> OutputFolder::finished_frames(int source) {
  const SourceHistory* past = past_of(source);
  if (!past || !past->finished || past->from_version_1 ||
      past->claim.path() != claim_of(source).path()) {
    return std::nullopt;
  }
  std::int64_t frames = 0;
  for (const auto& [first, last] : past->claim.frames) frames += last - first + 1;
  const auto whole = std::ranges::count_if(files_of(past->claim), [&](const auto& file) {
    return past->claim.has(file.first) && is_whole(*past, file.first, file.second);
  });
  return whole == (past->claim.numbered ? frames : 1) ? std::optional(frames) : std::nullopt;
}

std::vector<FrameRange> OutputFolder::claim(SourcePlan& plan) {
  const SourceHistory* past = past_of(plan.number);
  if (past && settings_.output.format == OutputFormat::video) plan.threads = past->claim.threads;
  const Claim claim = claim_of(plan.number, runs_of(plan.frames), plan.threads);
  const fs::path pattern = folder_ / claim.path();
  if (claim.numbered) PatternLock::check(pattern, file_);
  const bool same_names = past && past->claim.path() == claim.path();
  const bool continues = same_names && past->claim.frames == claim.frames &&
                         (!past->from_version_1 || is_unchanged_since_version_1(settings_, plan));
  const bool overwrites = settings_.options.existing == Existing::overwrite ||
                          (history_ && history_->overwrite && !(past && past->finished));

  Files kept;
  std::vector<fs::path> outdated;
  std::optional<fs::path> in_the_way;
  const Files files = files_of(claim);
  refuse_other_padding(claim);
  for (const auto& [frame, file] : files) {
    if (continues && claim.has(frame) && is_whole(*past, frame, file)) {
      kept[frame] = file;
    } else if ((overwrites && claim.has(frame)) ||
               is_own(same_names ? past->claim : claim, same_names ? past : nullptr, frame, file) ||
               is_outdated(claim, frame, file)) {
      outdated.push_back(file);
    } else if (claim.has(frame)) {
      if (!in_the_way) in_the_way = file;
    } else if (begins_like_image(file)) {
      refuse_mix(file, pattern);
    }
  }
  if (in_the_way) {
    if (!past && !former_.contains(claim.path()))
      refuse_file(*in_the_way, classic_ && !history_, false);
    throw OutputError(*in_the_way,
                      "exists already, and is not as reelfeed wrote it; remove it to have it made "
                      "again, or use --overwrite to start again");
  }

  if (!open_) open();
  make_folder(pattern.parent_path());
  if (claim.numbered) {
    locks_.try_emplace(plan.number, pattern, file_, staging(0));
    // Another short job may have written frames between the listing and the lock.
    if (const Files late = files.empty() ? files_of(claim) : Files(); !late.empty())
      refuse_mix(late.begin()->second, pattern);
  }
  plan.address.replace = overwrites || past || !outdated.empty();
  // Old frames are removed first, so that an interrupted run leaves no mix of old and new. A single
  // file stays until its replacement is complete.
  if (!claim.numbered) outdated.clear();
  if (past && !same_names) {
    for (const auto& [frame, file] : files_of(past->claim)) {
      if (is_own(past->claim, past, frame, file)) outdated.push_back(file);
    }
  }
  for (const fs::path& file : outdated) {
    std::error_code error;
    fs::remove(file, error);
    if (error) throw OutputError(file, "cannot be replaced: " + error.message());
  }
  retire_journals_of(claim);

  if (!continues) {
    journal_->begin(plan.number, claim);
    return {};
  }
  if (past->from_version_1) journal_->confirm(plan.number);
  for (std::size_t i = 0; i < plan.frames.size(); ++i)
    plan.done[i] = kept.contains(claim.numbered ? plan.frames[i] : 0);
  plan.finished = !claim.numbered && !kept.empty();
  return plan.finished ? std::vector<FrameRange>() : past->done;
}

/// Removes other jobs' journals that claim these files, since the files are about to be replaced.
void OutputFolder::retire_journals_of(const Claim& claim) {
  for (auto [entry, end] = claims_.equal_range(claim.path()); entry != end; ++entry) {
    const auto& [file, history] = *entry->second.first;
    const bool may_lose_work =
        settings_.options.existing == Existing::overwrite || (classic_ && history.classic);
    if (file == file_ || Journal::is_held(file) || (!may_lose_work && has_segments(file))) continue;
    remove_tree(file);
    remove_tree(work_folder_of(file));
  }
}

void OutputFolder::open() {
  make_folder(folder_);
  if (!journal_) journal_.emplace(file_);
  if (!history_) {
    journal_->start(job_, settings_.options.existing == Existing::overwrite, classic_);
  } else {
    journal_->continue_after(*history_);
    if (history_file_ != file_) {
      std::error_code missing;
      fs::rename(work_folder_of(history_file_), work_, missing);
      remove_tree(history_file_);
    }
    for (const fs::path& merged : merged_) {
      remove_tree(merged);
      remove_tree(work_folder_of(merged));
    }
  }
  for (const std::string& name : entries_of(work_)) {
    if (!history_ || name.starts_with(kLeasePrefix)) remove_lease_folder(work_ / name);
  }
  make_folder(work_);
  open_ = true;
}

fs::path OutputFolder::staging(int rank) {
  if (!staging_.contains(rank)) {
    // A name that no process of an earlier run or lease can know.
    const fs::path folder =
        work_ / fmt::format("{}{}-{:08x}", kLeasePrefix, rank, std::random_device()());
    make_folder(folder);
    staging_[rank] = folder;
  }
  return staging_[rank];
}

void OutputFolder::revoke(int rank) {
  if (const auto entry = staging_.extract(rank)) remove_lease_folder(entry.mapped());
}

void OutputFolder::succeed() {
  staging_.clear();
  if (open_) remove_tree(work_);
}

}  // namespace reelfeed
