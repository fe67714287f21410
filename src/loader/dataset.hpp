#pragma once
#include <map>

#include "batch/pending_batch.hpp"
#include "input/catalog.hpp"
#include "input/index_store.hpp"

namespace reelfeed {

/// The choice of a clip for one slot of a batch. `attempt` is above 0 for a replacement.
struct Pick {
  std::int64_t number = 0;  ///< The clip that was asked for; `chosen` differs if it was replaced.
  int attempt = 0;
  std::int64_t chosen = 0;
  std::int64_t file = 0;
};

/// The numbered clips of a data set. Any thread may call it.
class Dataset {
 public:
  /// Checks the options, which must outlive it, and counts the clips.
  Dataset(const LoaderOptions& options, TensorClient& client, const Poll& poll);

  const Catalog& catalog() const { return catalog_; }
  std::int64_t clips() const { return clips_; }
  std::int64_t file_of(std::int64_t clip) const;
  void prepare(std::int64_t clip) { store_.prepare(catalog_.entries[file_of(clip)]); }

  /// Returns the clip `pick.number`. If that is bad and errors are skipped, returns the first good
  /// one in a seeded sequence of replacements, from `pick.attempt` on. The clip must have the
  /// length and size of `like`, if that is given.
  Clip choose(Pick& pick, std::int64_t epoch, const Clip* like, const Poll& poll);
  /// Call while handling the error of a chosen clip. Rethrows it unless it is to be skipped, in
  /// which case `pick` moves on to its next attempt.
  void skip_clip_or_throw(Pick& pick);

  std::vector<std::string> skipped() const;

 private:
  struct TooShort : InputError {
    using InputError::InputError;
  };

  void count_windows(const Poll& poll, int cores);
  Clip clip(std::int64_t number, std::int64_t epoch, const Poll& poll);
  ClipSampler sampler(const Source& entry, const Index& index) const;
  void skip_or_throw(const std::string& file);

  const LoaderOptions& options_;
  const TensorClient& client_;
  mutable std::mutex mutex_;
  std::map<std::string, std::string> skipped_;  ///< By file.
  Catalog catalog_;
  IndexStore store_;
  /// For windows: the number of each entry's first clip.
  std::vector<std::int64_t> first_windows_;
  std::int64_t clips_ = 0;
};

}  // namespace reelfeed
