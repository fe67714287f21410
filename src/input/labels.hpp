// Labels as the inputs state them, and their numbers.
#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace reelfeed {

struct Found;

struct Label {
  enum class From : std::uint8_t { nowhere, list, cls_file, folder, tar_folder };

  std::string text{};  ///< Empty if there is none.
  From from = From::nowhere;
  int line = 0;  ///< Of the list.
  std::shared_ptr<const std::string> list{};
};

/// Whether `text` is empty or is what tools write for a missing value, and none of the `classes`.
bool is_missing_label(const std::string& text, std::span<const std::string> classes);

/// Gives each source its `class_number`, and returns the names of the numbers: `classes` if there
/// are any, or else the sorted names that were found, or none if the labels are numbers. Throws
/// InputError, or UsageError for `classes` that cannot be told apart.
std::vector<std::string> number_labels(Found& found, std::span<const std::string> classes);

}  // namespace reelfeed
