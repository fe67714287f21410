#include "input/labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "core/text.hpp"
#include "input/search.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

using From = Label::From;

/// The sources of each label.
using Members = std::map<std::string, std::vector<std::size_t>>;

/// Spreadsheets and NumPy may save 3 as 3.00, 3,0 or 3.0e+00.
std::optional<std::int64_t> numeric_label(std::string text) {
  if (text.starts_with('+')) text.erase(0, 1);
  if (text.ends_with(",0") || text.ends_with(",00")) text.erase(text.rfind(','));
  if (const auto whole = parse_number<std::int64_t>(text)) return whole;
  const auto number = parse_number<double>(text);
  if (!number || *number != std::floor(*number) || std::abs(*number) > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

bool is_stated(const Label& label) {
  return label.from == From::list || label.from == From::cls_file;
}

[[noreturn]] void refuse_label(const Found& found, std::size_t source, const std::string& cause) {
  const Label& label = found.labels[source];
  throw InputError(
      label.list ? fmt::format("{}, line {}", *label.list, label.line) : found.sources[source].name,
      cause);
}

/// Says which two of the names differ only in case or Unicode form, if any do.
std::optional<std::string> find_twins(std::span<const std::string> names) {
  std::map<std::string, const std::string*> by_fold;
  for (const std::string& name : names) {
    const auto [other, added] = by_fold.try_emplace(fold(name), &name);
    if (added) continue;
    if (*other->second == name) return fmt::format("the class '{}' is named twice", name);
    return fmt::format(
        "the classes '{}' and '{}' differ only in case or Unicode form; spell them alike, or "
        "rename one",
        *other->second, name);
  }
  return std::nullopt;
}

/// Groups the sources by label. It leaves out placeholders for missing labels, which would
/// otherwise become classes.
Members collect_members(const Found& found, std::span<const std::string> classes) {
  std::set<std::string_view> in_cls_files;
  for (const Label& label : found.labels) {
    if (label.from == From::cls_file) in_cls_files.insert(label.text);
  }
  const bool has_words = std::ranges::any_of(in_cls_files, [&](std::string_view text) {
    return !numeric_label(std::string(text)) && !is_missing_label(std::string(text), classes);
  });
  Members members;
  for (std::size_t i = 0; i < found.labels.size(); ++i) {
    const Label& label = found.labels[i];
    if (label.from == From::cls_file && is_missing_label(label.text, classes)) {
      if (!has_words || label.text != "None") continue;
      refuse_label(found, i,
                   "the label 'None' may be missing or a class; name a class in classes=");
    }
    const bool lacks_cls_file = label.from == From::tar_folder && !in_cls_files.empty() &&
                                !in_cls_files.contains(label.text);
    if (!label.text.empty() && !lacks_cls_file) members[label.text].push_back(i);
  }
  return members;
}

/// Among class names, such a word is a class. Among numbers, it stands for a missing label.
bool may_mean_no_label(const std::string& text) {
  return is_one_of(lower_case(text),
                   " missing unknown unk none unlabeled unlabelled undefined unassigned unset empty"
                   " blank invalid error tbd todo ");
}

/// Refuses a stray word among numeric labels: it would turn them all into class names, and so
/// renumber them. Numbers are the names of classes only where words outnumber them.
void refuse_stray_words(const Found& found, const Members& members) {
  std::int64_t numbers = 0;
  std::int64_t spare_words = 0;    // How many more labels are words than numbers.
  std::int64_t spare_sources = 0;  // The same for their sources.
  std::vector<Members::const_pointer> words;
  for (const auto& entry : members) {
    const auto number = numeric_label(entry.first);
    const bool stated = is_stated(found.labels[entry.second[0]]);
    if (!number) words.push_back(&entry);
    if (!number && !may_mean_no_label(entry.first)) {
      ++spare_words;
      spare_sources += std::ssize(entry.second);
    } else if (number && stated && *number != -1) {
      ++numbers;
      --spare_words;
      spare_sources -= std::ssize(entry.second);
    }
  }
  if (words.empty() || numbers == 0 || (spare_words > 0 && spare_sources >= 0)) return;
  refuse_label(found, words[0]->second[0],
               fmt::format("the label '{}' is no whole number, as the others are; correct it, or "
                           "name all the classes in classes=",
                           words[0]->first));
}

/// The sorted names, or none if the labels are numbers.
std::vector<std::string> find_classes(const Found& found, const Members& members) {
  refuse_stray_words(found, members);
  std::set<std::string> names;
  bool from_folders = false;
  bool numeric = true;
  for (const auto& [name, sources] : members) {
    const bool stated =
        std::ranges::all_of(sources, [&](auto i) { return is_stated(found.labels[i]); });
    if (!stated || numeric_label(name) != -1) names.insert(name);
    from_folders |= !stated;
    numeric &= stated && numeric_label(name);
  }
  if (numeric) return {};
  // An empty class keeps its number, so that a validation set agrees with the training set.
  if (from_folders) names.insert(found.class_folders.begin(), found.class_folders.end());
  std::vector<std::string> classes(names.begin(), names.end());
  if (const auto twins = find_twins(classes)) throw InputError(*twins);
  return classes;
}

class ClassNumbers {
 public:
  explicit ClassNumbers(std::span<const std::string> classes) : classes_(classes) {
    for (const std::string& name : classes) {
      by_name_.emplace(name, std::ssize(by_name_));
      has_numerals_ |= numeric_label(name).has_value();
    }
  }

  /// A number from a list or .cls file is a class's name if any class is named by a number, and
  /// otherwise its index.
  std::optional<std::int64_t> of(const std::string& name, bool stated) const {
    if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
    const auto number = stated ? numeric_label(name) : std::nullopt;
    if (!number || *number == -1 || classes_.empty()) return number;
    if (!has_numerals_)
      return *number >= 0 && *number < std::ssize(classes_) ? number : std::nullopt;
    const auto found = by_name_.find(std::to_string(*number));
    return found == by_name_.end() ? std::nullopt : std::optional(found->second);
  }

  std::string why_not(const std::string& name) const {
    const auto twin = std::ranges::find(classes_, fold(name), fold);
    if (twin == classes_.end()) {
      return fmt::format("its class '{}' is none of the {} in classes=; add it, or leave it out",
                         name, classes_.size());
    }
    return fmt::format(
        "its class '{}' differs from '{}' in classes= only in case or Unicode form; spell them "
        "alike",
        name, *twin);
  }

 private:
  std::span<const std::string> classes_;
  std::map<std::string, std::int64_t> by_name_;
  bool has_numerals_ = false;
};

}  // namespace

bool is_missing_label(const std::string& text, std::span<const std::string> classes) {
  constexpr std::string_view kMissing =
      " nan -nan na n/a #n/a #na <na> nat null nil \\n - -- ? #value! #ref! #null! "
      "#div/0! #name? #num! ";
  constexpr std::size_t kLongest = 8;
  if (text.empty()) return true;
  // "none" is a common class, and "None" is what Python writes.
  return (text == "None" || (text.size() <= kLongest && is_one_of(lower_case(text), kMissing))) &&
         std::ranges::find(classes, text) == classes.end();
}

std::vector<std::string> number_labels(Found& found, std::span<const std::string> classes) {
  if (const auto twins = find_twins(classes)) throw UsageError("classes: " + *twins);
  const Members members = collect_members(found, classes);
  std::vector<std::string> names = classes.empty()
                                       ? find_classes(found, members)
                                       : std::vector<std::string>(classes.begin(), classes.end());
  const ClassNumbers numbers(names);
  for (const auto& [name, sources] : members) {
    const auto number = numbers.of(name, is_stated(found.labels[sources[0]]));
    if (!number) refuse_label(found, sources[0], numbers.why_not(name));
    for (const std::size_t source : sources) found.sources[source].class_number = *number;
  }
  const auto unlabelled = std::ranges::find(found.sources, -1, &Source::class_number);
  if (!members.empty() && unlabelled != found.sources.end()) {
    found.notes.push_back(fmt::format("{} of {} videos have no label and get -1, such as {}",
                                      std::ranges::count(found.sources, -1, &Source::class_number),
                                      found.sources.size(), unlabelled->name));
  }
  return names;
}

}  // namespace reelfeed
