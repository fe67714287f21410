#pragma once
#include <set>

#include "engine/job_identity.hpp"

namespace reelfeed {

/// What a run keeps in its output folder besides the output: the journal, and a hidden folder for
/// unfinished files. It also decides which existing files the run may replace.
///
/// Nothing is written or removed before the first claim is granted. Failures throw OutputError.
class Workspace {
 public:
  /// Throws if the job cannot be resumed as asked.
  Workspace(const Settings& settings, std::span<const Source> sources);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  /// What earlier runs did for a source, if this run resumes them.
  const SourceHistory* history(int source) const;
  /// The number of frames of a source that earlier runs finished, if its files are all there.
  std::optional<std::int64_t> finished_frames(int source) const;
  /// The files of a claim that exist, by frame number; an unnumbered file counts as frame 0.
  std::map<std::int64_t, std::filesystem::path> existing(const Claim& claim) const;

  /// Grants a source its file names, or throws if files that must stay have them.
  /// Returns whether its writers may replace what they find.
  bool claim(int source, const Claim& claim);
  Journal& journal() { return *journal_; }

  /// A folder for whole parts that must outlast a crash.
  const std::filesystem::path& parts() const { return work_; }
  /// The folder in which a rank writes files until they are whole.
  std::filesystem::path staging(int rank);
  /// Takes that folder away, so that the rank can commit nothing that it was given so far.
  void revoke(int rank);
  /// All is done: the parts are no longer needed.
  void succeed();

 private:
  struct Earlier {
    std::filesystem::path file;
    History history;
  };

  void read_earlier_journals();
  void load_history();
  void refuse_to_restart() const;
  std::set<std::filesystem::path> own_files(const Claim& claim) const;
  void check_unfinished_files(const SourceHistory& past) const;
  void retire_journals_over(const Claim& claim);
  void open();
  void remove_staging(const std::filesystem::path& folder);

  const Settings& settings_;
  std::filesystem::path folder_;
  JobIdentity job_;
  std::string prefix_;  ///< Of the journals of all jobs that write these names.
  std::filesystem::path file_;
  std::filesystem::path work_;
  std::optional<History> history_;
  std::optional<Journal> journal_;
  std::vector<Earlier> earlier_;  ///< The journals of those jobs, as found; the newest first.
  std::map<int, std::filesystem::path> staging_;
  bool open_ = false;
};

/// Runs of consecutive numbers.
std::vector<FrameRange> to_ranges(std::span<const std::int64_t> frames);

}  // namespace reelfeed
