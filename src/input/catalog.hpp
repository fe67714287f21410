// The samples of a data set. A row costs a few dozen bytes beyond its name.
#pragma once
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "input/sources.hpp"
#include "reelfeed/error.hpp"
#include "reelfeed/loader_options.hpp"
#include "reelfeed/table.hpp"

namespace reelfeed {

class Fetch;
struct List;
struct Sidecar;

/// One row for each sample, with a video for each camera. Any thread may read it.
class Catalog {
 public:
  std::vector<std::string> cameras;  ///< Their names; empty if a sample is just one video.
  std::vector<double> weights;       ///< Empty, or one for each row: finite and not negative.
  std::vector<std::string> classes;
  std::vector<std::int64_t> clip_files;  ///< The row of each of the options' own clips.
  /// Those clips whose row was skipped, with its error. They have row 0, and must be replaced.
  std::map<std::int64_t, std::string> skipped_clips;
  std::vector<std::string> notes;  ///< What was left out, and what has no label.
  bool has_urls = false;

  std::int64_t rows() const { return std::ssize(labels_); }
  Source source(std::int64_t row, std::size_t camera = 0) const;
  std::string name(std::int64_t row, std::size_t camera = 0) const;
  /// The row's start and end, without any camera's offset.
  Excerpt excerpt(std::int64_t row) const;
  std::int64_t label(std::int64_t row) const { return labels_[row]; }
  /// A sample's time t is the time t + offset in this camera's video.
  double offset(std::int64_t row, std::size_t camera) const;
  /// For errors, as in "train.csv, line 7". It is empty unless the row is of a list or table.
  std::string row_name(std::int64_t row) const;

  /// The row's place in the options' table, from which rows may have been skipped.
  std::int64_t table_row(std::int64_t row) const { return kept_.empty() ? row : kept_[row]; }
  /// It reads the sidecars of these rows, all at once from a server. Throws InputError.
  std::vector<SampleRecord> records(std::span<const std::int64_t> rows) const;
  /// Starts to fetch a row's sidecars. Null unless it is in a remote tar file.
  std::shared_ptr<Fetch> fetch_sidecars(std::int64_t row) const;

 private:
  friend class CatalogBuilder;

  /// A video in a tar file.
  struct Member {
    std::size_t slot;
    std::size_t archive;  ///< Its place in `archives_`.
    std::int64_t offset;
    std::int64_t size;
    std::size_t sidecars_end;  ///< They begin where those of the member before end.
  };
  struct StoredSidecar {
    std::size_t name;  ///< Its place in `sidecar_names_`.
    std::int64_t offset;
    std::int64_t size;
  };

  /// Numbers the videos of all rows of the table.
  std::size_t slot(std::int64_t in_table, std::size_t camera) const {
    return in_table * table_->cameras.size() + camera;
  }
  const Member* member_at(std::size_t slot) const;
  std::vector<Sidecar> sidecars_of(const Member& member) const;
  std::vector<Field> fields(std::int64_t row) const;
  Extent extent_of(const Member& member) const;
  /// Null if no file gave the row.
  const Table::Part* part_of(std::int64_t in_table) const;
  std::string name_of_table_row(std::int64_t in_table) const;

  std::shared_ptr<const Table> table_;  ///< The caller's, or one of the videos that were found.
  bool has_callers_table_ = false;
  std::vector<std::int64_t> kept_;  ///< The table's row for each of ours; empty if all are kept.
  std::vector<std::int64_t> labels_;
  std::vector<bool> beside_table_;  ///< By slot: whether the path is relative to its part's file.
  Extent plain_extent_;

  std::vector<Member> members_;  ///< Sorted by slot.
  std::vector<Extent> archives_;
  std::vector<StoredSidecar> sidecars_;
  std::vector<std::string> sidecar_names_;
  std::map<std::size_t, Source> whole_sources_;  ///< By slot: those that a name does not describe.
  std::map<std::string, std::shared_ptr<const List>> lists_;  ///< Those with a header, by file.
};

/// Expands a loader's inputs, or checks its table. It touches no file that is named like a video. A
/// tar file, subfolder or row that cannot be read goes to `on_bad`, which may throw; other failures
/// throw InputError or UsageError.
Catalog make_catalog(const LoaderOptions& options, const Poll& poll,
                     const std::function<void(const std::string&, const InputError&)>& on_bad);

}  // namespace reelfeed
