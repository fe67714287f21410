#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "curate/clip.hpp"
#include "input/labels.hpp"

namespace reelfeed {

/// The labels of all rows, numbered as a Loader numbers them. WebDataset takes only a number for a
/// `.cls` file.
class RowClasses {
 public:
  /// `rows` must outlive it.
  RowClasses(std::span<const InputRow> rows, std::span<const std::string> class_folders);

  /// -1 if it has no class.
  std::int64_t number_of(const InputRow& row) const;

  /// The extensions and contents of the files that give a sample of this row its class.
  std::vector<std::pair<std::string, std::string>> files_of(const InputRow& row) const;
  /// The classes in the order of their numbers. There are none if the labels are numbers.
  const std::vector<std::string>& names() const { return numbers_.classes; }
  /// Why the labels cannot be numbered, or empty.
  const std::string& problem() const { return problem_; }

 private:
  std::span<const InputRow> rows_;
  std::vector<std::int64_t> places_;  ///< Of each row's label in `numbers_`.
  LabelNumbers numbers_;
  std::string problem_;
};

}  // namespace reelfeed
