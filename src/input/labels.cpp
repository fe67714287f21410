#include "input/labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "core/text.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

using From = Label::From;

/// The rows that have one label, wherever they have it from.
struct Group {
  std::int64_t first_row = INT64_MAX;
  From first_from = From::nowhere;
  std::int64_t rows = 0;
  bool all_stated = true;
  bool any_stated = false;
  bool any_folder = false;
  std::int64_t number = -1;  ///< As in Label, if all rows agree on it.
  std::vector<std::int64_t> places{};
};

using Members = std::map<std::string, Group>;

/// Spreadsheets and NumPy may save 3 as 3.00, 3,0 or 3.0e+00.
std::optional<std::int64_t> numeric_label(std::string text) {
  if (text.starts_with('+')) text.erase(0, 1);
  if (text.ends_with(",0") || text.ends_with(",00")) text.erase(text.rfind(','));
  if (const auto whole = parse_number<std::int64_t>(text)) return whole;
  const auto number = parse_number<double>(text);
  if (!number || *number != std::floor(*number) || std::abs(*number) > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

bool is_stated(From from) { return from == From::list || from == From::cls_file; }

/// Says which two of the names differ only in case or Unicode form, if any do.
std::optional<std::string> find_twins(std::span<const std::string> names) {
  std::map<std::string, const std::string*> by_fold;
  for (const std::string& name : names) {
    const auto [other, added] = by_fold.try_emplace(std::string(trim(fold(name))), &name);
    if (added) continue;
    if (*other->second == name) return fmt::format("the class '{}' is named twice", name);
    return fmt::format(
        "the classes '{}' and '{}' differ only in case or Unicode form; spell them alike, or "
        "rename one",
        *other->second, name);
  }
  return std::nullopt;
}

/// Groups the rows by label. It leaves out placeholders for missing labels, which would otherwise
/// become classes.
Members collect_members(const LabelSet::Uses& uses, std::span<const std::string> classes,
                        const LabelSet::Where& where) {
  std::set<std::string_view> in_cls_files;
  for (const auto& [label, use] : uses) {
    if (label.second == From::cls_file) in_cls_files.insert(label.first);
  }
  const bool has_words = std::ranges::any_of(in_cls_files, [&](std::string_view text) {
    return !numeric_label(std::string(text)) && !is_missing_label(std::string(text), classes);
  });
  Members members;
  for (const auto& [label, use] : uses) {
    const auto& [text, from] = label;
    if (from == From::cls_file && is_missing_label(text, classes)) {
      if (!has_words || text != "None") continue;
      throw InputError(where(use.first_row, from),
                       "the label 'None' may be missing or a class; name a class in classes=");
    }
    const bool lacks_cls_file =
        from == From::tar_folder && !in_cls_files.empty() && !in_cls_files.contains(text);
    if (text.empty() || lacks_cls_file) continue;
    Group& group = members[text];
    if (use.first_row < group.first_row) {
      group.first_row = use.first_row;
      group.first_from = from;
    }
    group.number = group.rows == 0 || group.number == use.number ? use.number : -1;
    group.any_folder |= Label{.from = from}.is_folder();
    group.rows += use.rows;
    group.all_stated &= is_stated(from);
    group.any_stated |= is_stated(from);
    group.places.push_back(use.place);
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
/// renumber them. Numbers are the names of classes only where words outnumber them. The names of
/// folders do not count there.
void refuse_stray_words(const Members& members, const LabelSet::Where& where) {
  std::int64_t numbers = 0;
  std::int64_t spare_words = 0;    // How many more labels are words than numbers.
  std::int64_t spare_sources = 0;  // The same for their sources.
  std::vector<Members::const_pointer> words;
  for (const auto& entry : members) {
    const auto number = numeric_label(entry.first);
    if (!number) words.push_back(&entry);
    if (!number && entry.second.any_stated && !may_mean_no_label(entry.first)) {
      ++spare_words;
      spare_sources += entry.second.rows;
    } else if (number && entry.second.all_stated && *number != -1) {
      ++numbers;
      --spare_words;
      spare_sources -= entry.second.rows;
    }
  }
  if (words.empty() || numbers == 0 || (spare_words > 0 && spare_sources >= 0)) return;
  throw InputError(
      where(words[0]->second.first_row, words[0]->second.first_from),
      fmt::format("the label '{}' is no whole number, as the others are; correct it, or "
                  "name all the classes in classes=",
                  words[0]->first));
}

/// The sorted names, or none if the labels are numbers.
std::vector<std::string> find_classes(const Members& members,
                                      std::span<const std::string> class_folders) {
  std::set<std::string> names;
  bool from_folders = false;
  bool numeric = true;
  for (const auto& [name, group] : members) {
    const bool stated = group.all_stated;
    if (!stated || numeric_label(name) != -1) names.insert(name);
    from_folders |= group.any_folder;
    numeric &= stated && numeric_label(name);
  }
  if (numeric) return {};
  // An empty class keeps its number, so that a validation set agrees with the training set.
  if (from_folders) names.insert(class_folders.begin(), class_folders.end());
  std::vector<std::string> classes(names.begin(), names.end());
  if (const auto twins = find_twins(classes)) throw InputError(*twins);
  return classes;
}

/// A part of a job's output may lack classes. If the numbers of the others show where, those get
/// their places, so that the part has the numbers of the whole.
std::vector<std::string> with_absent_classes(std::vector<std::string> classes,
                                             const Members& members,
                                             const std::map<std::int64_t, std::string>& names) {
  constexpr std::int64_t kMostClasses = 1 << 20;
  std::vector<std::string> all;
  const auto fill_to = [&](std::int64_t end) {
    for (std::int64_t n = std::ssize(all); n < end; ++n) {
      const auto named = names.find(n);
      all.push_back(named != names.end() ? named->second : fmt::format("(absent {})", n));
    }
  };
  for (const std::string& name : classes) {
    const auto member = members.find(name);
    const std::int64_t number = member == members.end() ? -1 : member->second.number;
    if (number < std::ssize(all) || number >= kMostClasses) return classes;
    fill_to(number);
    all.push_back(name);
  }
  if (!all.empty() && !names.empty()) fill_to(std::min(names.rbegin()->first + 1, kMostClasses));
  return find_twins(all) ? classes : all;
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
    // Something-Something's templates have brackets, which its list of classes lacks.
    std::string bare = name;
    std::erase_if(bare, [](char c) { return c == '[' || c == ']'; });
    if (const auto found = by_name_.find(bare); found != by_name_.end()) return found->second;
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

void check_label_is_there(const std::string& text, std::span<const std::string> classes,
                          const char* rows) {
  if (!is_missing_label(text, classes)) return;
  throw InputError(
      text.empty()
          ? fmt::format("only some of the {} have a label; give this one its label, or -1", rows)
          : fmt::format("the label '{}' stands for a missing one; give the label or -1, or name "
                        "it in classes=",
                        text));
}

std::int64_t LabelSet::add(const Label& label, std::int64_t row) {
  const Use first{.place = std::ssize(uses_), .first_row = row, .number = label.number};
  Use& use = uses_.try_emplace({label.text, label.from}, first).first->second;
  if (use.number != label.number) use.number = -1;
  ++use.rows;
  return use.place;
}

LabelNumbers LabelSet::number(std::span<const std::string> classes,
                              std::span<const std::string> class_folders,
                              const Where& where) const {
  if (const auto twins = find_twins(classes)) throw UsageError("classes: " + *twins);
  const Members members = collect_members(uses_, classes, where);
  if (classes.empty()) refuse_stray_words(members, where);
  LabelNumbers result{
      classes.empty() ? with_absent_classes(find_classes(members, class_folders), members, names_)
                      : std::vector<std::string>(classes.begin(), classes.end()),
      std::vector<std::int64_t>(uses_.size(), -1), !members.empty()};
  const ClassNumbers numbers(result.classes);
  for (const auto& [name, group] : members) {
    const auto found = numbers.of(name, is_stated(group.first_from));
    if (!found) throw InputError(where(group.first_row, group.first_from), numbers.why_not(name));
    for (const std::int64_t place : group.places) result.of_place[place] = *found;
  }
  return result;
}

}  // namespace reelfeed
