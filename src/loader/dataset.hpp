#pragma once
#include <map>

#include "input/catalog.hpp"
#include "input/index_store.hpp"
#include "loader/sample_planner.hpp"
#include "plan/clip_table.hpp"

namespace reelfeed {

/// The numbered samples of a data set, and the replacements of bad ones. Any thread may call it,
/// but choose() calls the options' `sample_function`.
class Dataset {
 public:
  /// Checks the options, which must outlive it, and counts the clips.
  Dataset(const LoaderOptions& options, TensorClient& client, const Poll& poll);

  Rounding rounding() const { return rounding_; }
  /// Counts the clips again. No other call may run beside it.
  void set_rounding(Rounding rounding, int cores);

  const Catalog& catalog() const { return catalog_; }
  const IndexStore& indexes() const { return store_; }
  const SampleShape& shape() const { return shape_; }
  std::int64_t clips() const { return table_.clips(); }
  std::vector<std::int64_t> bucket_draws() const { return table_.bucket_draws(); }
  std::int64_t file_of(std::int64_t draw, std::int64_t epoch) const;
  /// Starts indexing the videos of a draw.
  void prepare(std::int64_t draw, std::int64_t epoch);
  /// Waits until they are indexed, or have failed to be.
  void await_indexes(std::int64_t draw, std::int64_t epoch, const Poll& poll);

  /// The sample that choose() will give first for a draw, or none if that is bad or is for the
  /// options' `sample_function` to say. It only waits for the indexes, and records no error.
  Sample peek(std::int64_t draw, std::int64_t epoch, const Poll& poll);

  /// Returns the sample `pick.number`. If that is bad and errors are skipped, returns the first
  /// good one in a seeded sequence of replacements, from `pick.attempt` on. Its clips must have the
  /// lengths and sizes of `like`, unless that is empty.
  Sample choose(Pick& pick, std::int64_t epoch, std::span<const Clip> like, const Poll& poll);
  /// A sample with the shape that choose() gives in epoch 0. It opens no video of a packed set, so
  /// it may not be decoded.
  Sample sample_for_sizing(Pick& pick, const Poll& poll);
  /// Call while handling the error of a chosen sample. Rethrows it unless it is to be skipped, in
  /// which case `pick` moves on to its next attempt.
  void skip_clip_or_throw(Pick& pick);

  std::vector<std::string> skipped() const;
  /// Throws InputError if the number of clips depends on a fault of a server that may have passed.
  void check_same_for_all_ranks() const;

 private:
  ClipTable make_table(const Poll& poll, int cores);
  void note_if_unavailable(const InputError& error);
  /// Calls `visit` with the first camera of every row that is not skipped; see IndexSurvey.
  void visit_rows(const Poll& poll, int cores,
                  const std::function<void(std::int64_t, const CameraVideo&)>& visit);
  CameraVideo video_of(std::int64_t row, std::size_t camera, const Source& source,
                       std::shared_ptr<const Index> index) const;
  CameraVideo open(std::int64_t row, std::size_t camera, const Poll& poll);
  Sample plan(std::int64_t draw, std::int64_t epoch, int bucket, const Poll& poll);
  ClipTable::Drawn resolve(std::int64_t draw, std::int64_t epoch) const;
  SampleKey key_of(std::int64_t draw, const ClipTable::Drawn& drawn, std::int64_t epoch,
                   int bucket) const;
  bool has_windows() const;
  std::int64_t replacement(const Pick& pick, std::int64_t epoch) const;
  void skip_or_throw(const std::string& file, const std::string& row_name = {});
  void skip_row_or_throw(std::int64_t row);

  const LoaderOptions& options_;
  mutable std::mutex mutex_;
  std::map<std::string, std::string> skipped_;  ///< By file and row.
  std::string unavailable_;  ///< The first such error that changed the number of clips.
  Rounding rounding_ = Rounding::any;
  Catalog catalog_;
  SamplePlanner planner_;
  SampleShape shape_;
  IndexStore store_;
  ClipTable table_;  ///< With the options' own clips, each of those is one of its rows.
};

}  // namespace reelfeed
