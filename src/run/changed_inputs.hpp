// Resuming a job after inputs were added, changed or removed.
#pragma once
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "run/journal.hpp"

namespace reelfeed {

/// Matches the inputs that journals list to those that a job has now.
class ChangedInputs {
 public:
  /// `outputs` has the path that each input of `job` claims. The job must outlive it.
  ChangedInputs(const JobIdentity& job, std::vector<std::filesystem::path> outputs);

  /// Whether the history has any of the job's inputs or outputs.
  bool overlap(const History& history) const;

  /// The numbers of the inputs that the history lacks, or knows only as they were before a change.
  std::vector<int> new_to(const History& history) const;

  /// One history of the job, from several with its settings, of which the latest is first. What
  /// they say of an input that is gone or has changed is kept as that of a former input.
  /// `in_segments` says that unfinished work is in files that are named by the input's number.
  History renumbered(std::span<const History> histories, bool in_segments) const;

  /// The input that now claims `output`, unless it may replace what was made there of `former`. It
  /// may if `former` is still an input, or if it has taken that file's place under another
  /// extension.
  const JobInput* stranger_at(const std::filesystem::path& output, const JobInput& former,
                              const History& history) const;

 private:
  /// The number of the input that is `input`, unchanged, and is not yet in `history`.
  std::optional<int> number_of(const JobInput& input, const Claim& claim,
                               const History& history) const;

  const JobIdentity& job_;
  std::vector<std::filesystem::path> outputs_;
  std::multimap<std::string, int> by_place_;
  std::map<std::filesystem::path, int> by_output_;
};

}  // namespace reelfeed
