// Labels as the inputs state them, and their numbers.
#pragma once
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace reelfeed {

struct Label {
  enum class From : std::uint8_t { nowhere, list, cls_file, folder, tar_folder, numbered_name };

  bool is_folder() const { return from == From::folder || from == From::tar_folder; }

  std::string text{};  ///< Empty if there is none.
  From from = From::nowhere;
  /// With `numbered_name`, the number that the job which wrote a shard or manifest gave the class.
  std::int64_t number = -1;
};

/// Whether `text` is empty or is what tools write for a missing value, and none of the `classes`.
bool is_missing_label(const std::string& text, std::span<const std::string> classes);

/// Throws InputError if it is. `rows` is what the message calls the rows of the list or table.
void check_label_is_there(const std::string& text, std::span<const std::string> classes,
                          const char* rows);

struct LabelNumbers {
  std::vector<std::string> classes;    ///< The names of the numbers.
  std::vector<std::int64_t> of_place;  ///< For each place that LabelSet::add() gave; -1 for none.
  bool any = false;                    ///< Whether any sample states a label.
};

/// The distinct labels of a data set.
class LabelSet {
 public:
  /// Names a row in an error about its label.
  using Where = std::function<std::string(std::int64_t row, Label::From from)>;
  struct Use {
    std::int64_t place = 0;
    std::int64_t first_row = 0;
    std::int64_t rows = 0;
    std::int64_t number = -1;  ///< As in Label, if all rows agree on it.
  };
  using Uses = std::map<std::pair<std::string, Label::From>, Use>;

  /// Returns the label's place among the distinct ones.
  std::int64_t add(const Label& label, std::int64_t row);

  /// Tells the name of a numbered class, which no row needs to have.
  void name_class(const Label& label) {
    if (label.number >= 0) names_.try_emplace(label.number, label.text);
  }

  /// The classes are `classes` if there are any, or else the sorted names that were found, or none
  /// if the labels are numbers. Names keep the numbers that they came with, if those agree. Throws
  /// InputError, or UsageError for `classes` that cannot be told apart.
  LabelNumbers number(std::span<const std::string> classes,
                      std::span<const std::string> class_folders, const Where& where) const;

 private:
  Uses uses_;
  std::map<std::int64_t, std::string> names_;
};

}  // namespace reelfeed
