#pragma once
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/trace.hpp"
#include "run/journal.hpp"
#include "run/output_plan.hpp"
#include "run/pattern_lock.hpp"

namespace reelfeed {

/// The readable journals of all jobs that have this output, by their paths.
std::map<std::filesystem::path, History> read_journals_of(const Settings& settings);

/// Decides which files in the output folder a run keeps, replaces or must leave alone, and keeps
/// the journal and the hidden folder for unfinished files. One thread at a time.
///
/// Nothing is written or removed before the first claim is granted. Failures throw OutputError.
class OutputFolder {
 public:
  /// Throws if the job cannot be resumed as asked, and UsageError if an output is an input.
  OutputFolder(const Settings& settings, std::span<const Source> sources);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  /// The number of frames of a source that earlier runs finished, if its files are all whole.
  std::optional<std::int64_t> finished_frames(int source);

  /// Reserves a source's file or its whole pattern, or throws if files that must be kept are in the
  /// way. Marks in the plan which frames are done, and whether existing files may be replaced. For
  /// an unfinished video, it returns the segments that the journal lists.
  std::vector<FrameRange> claim(SourcePlan& plan);
  /// No more of the source's frames will be written.
  void release(int source) { locks_.erase(source); }
  Journal& journal() { return *journal_; }

  /// The folder for finished video segments, which must survive a crash.
  const std::filesystem::path& parts() const { return work_; }
  /// The folder in which a rank writes files until they are whole.
  std::filesystem::path staging(int rank);
  /// Removes that folder, so that the rank cannot commit any task that it was given so far.
  void revoke(int rank);
  /// Call when the whole job is done. Removes the segments and the staging folders.
  void succeed();

 private:
  /// By frame number. An unnumbered file counts as frame 0.
  using Files = std::map<std::int64_t, std::filesystem::path>;
  /// By the path of each.
  using Journals = std::map<std::filesystem::path, History>;

  Claim claim_of(int source, std::vector<FrameRange> frames = {}, int threads = 1) const;
  /// The existing files that have the claim's name or fit its pattern, whatever their number.
  Files files_of(const Claim& claim);
  /// Refuses images whose names differ from the claim's only in the padding of the number, since
  /// one pattern can match both. Call it right after files_of(), whose listing it uses.
  void refuse_other_padding(const Claim& claim) const;
  const SourceHistory* past_of(int source) const;

  void read_journals();
  void load_history();
  /// Whether the job wrote the file for an input that has changed or been replaced since.
  bool is_outdated(const Claim& claim, std::int64_t frame, const std::filesystem::path& file);
  void refuse_to_restart();
  bool is_whole(const SourceHistory& past, std::int64_t frame,
                const std::filesystem::path& file) const;
  bool is_own(const Claim& claim, const SourceHistory* past, std::int64_t frame,
              const std::filesystem::path& file);
  void retire_journals_of(const Claim& claim);
  void open();

  const Settings& settings_;
  std::span<const Source> sources_;
  std::filesystem::path folder_;
  JobIdentity job_;
  std::filesystem::path file_;
  std::filesystem::path work_;
  bool classic_;
  Journals found_;  ///< The journals of this output, as they were when the run began.
  /// For each file or pattern, the journals that claim it and what they say of it.
  std::multimap<std::filesystem::path, std::pair<Journals::value_type*, const SourceHistory*>>
      claims_;
  std::optional<History> history_;  ///< If this run resumes others.
  std::filesystem::path history_file_;
  std::vector<std::filesystem::path> merged_;  ///< Other journals that have gone into `history_`.
  /// What its former inputs claimed, by the path of each claim.
  std::multimap<std::filesystem::path, const SourceHistory*> former_;
  std::optional<Journal> journal_;
  std::map<int, PatternLock> locks_;
  std::map<int, std::filesystem::path> staging_;
  bool open_ = false;

  std::filesystem::path listed_;
  std::vector<std::string> listing_;
  Clock::time_point listing_expires_;
};

}  // namespace reelfeed
