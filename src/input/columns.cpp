#include "input/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include "core/text.hpp"
#include "input/file_kind.hpp"
#include "reelfeed/error.hpp"
#include "reelfeed/table.hpp"

namespace reelfeed {
namespace {

/// The usual names of each role, without punctuation. They win over any other, and the first wins
/// over the rest.
constexpr std::array<std::string_view, kRoles> kUsualNames{
    " path file filename filepath name video videopath videofile videoname clip ",
    " label labelname class labelid classid classname category target action ",
    " start begin from starttime timestart startframe starts startsec startseconds ",
    " end stop to endtime timeend endframe ends endsec endseconds "};

// Other names are known by the words that they are made of.
constexpr std::string_view kPathWords =
    " path paths file files name names video videos clip clips image images input inputs frame"
    " frames dir folder folders ";
constexpr std::string_view kStartWords =
    " start starting started begin beginning from since in onset t0 ";
constexpr std::string_view kEndWords =
    " end ending ended stop finish finishing finished to until till out ";
constexpr std::string_view kSecondWords = " s sec secs second seconds timestamp ts ";
constexpr std::string_view kFrameWords = " frame frames ";
constexpr std::string_view kNeutralWords =
    " time t point clip video segment seg action event scene shot cut trim mark ";
/// These suggest a time, but do not say which or in what unit.
constexpr std::string_view kVagueWords =
    " time times t t1 t2 ts timestamp timestamps timecode tc offset seek ss pts first last frame f"
    " f0 f1 ms msec millis us ns min segment segments span range interval window ";
constexpr std::string_view kCountWords = " idx index no num number pos position ";
constexpr std::string_view kLengthWords = " duration dur length len frames seconds secs sec ";
/// These give a time wherever they stand in a name.
constexpr std::string_view kTimeWords =
    " start starts begin end ends stop onset offset timestamp timestamps timecode beginn anfang"
    " ende debut fin inicio starting started ending ended finishing finished ";
/// A number under one of these is no time.
constexpr std::string_view kDescriptiveWords =
    " id fps rate width height size score weight fold split year label class category target ";
/// A list with such a column and no labels has lost nothing.
constexpr std::string_view kCaptionWords =
    " caption captions text description prompt sentence question answer instruction transcript "
    "narration ";

/// The runs of letters and digits of a name, in lower case. A capital after a small letter begins
/// a new one.
TextFields words_of(std::string_view name) {
  TextFields words;
  unsigned char before = ' ';
  for (const unsigned char c : name) {
    const auto is_letter = [](unsigned char b) { return b > 127 || std::isalnum(b) != 0; };
    if (is_letter(c)) {
      if (!is_letter(before) || (std::islower(before) && std::isupper(c))) words.emplace_back();
      words.back() += static_cast<char>(std::tolower(c));
    }
    before = c;
  }
  return words;
}

std::string squeezed(std::string_view name) {
  std::string all;
  for (const std::string& word : words_of(name)) all += word;
  return all;
}

/// Whether `text` is nothing but words of the `lists`, one after the other.
bool is_made_of(std::string_view text, const std::vector<std::string_view>& lists) {
  constexpr std::size_t kLongestName = 64;
  if (text.size() > kLongestName) return false;
  std::array<bool, kLongestName + 1> word_ends{true};
  for (std::size_t end = 1; end <= text.size(); ++end) {
    for (std::size_t start = 0; start < end && !word_ends[end]; ++start) {
      word_ends[end] = word_ends[start] && std::ranges::any_of(lists, [&](std::string_view words) {
                         return is_one_of(text.substr(start, end - start), words);
                       });
    }
  }
  return word_ends[text.size()];
}

/// Whether `text` is one of the `words`, with nothing but words of the `others` around it.
bool is_built_on(std::string_view text, std::string_view words,
                 const std::vector<std::string_view>& others) {
  return std::ranges::any_of(split(trim(words), ' '), [&](std::string_view word) {
    for (std::size_t at = 0; (at = text.find(word, at)) != std::string_view::npos; ++at) {
      if (is_made_of(text.substr(0, at), others) &&
          is_made_of(text.substr(at + word.size()), others)) {
        return true;
      }
    }
    return false;
  });
}

/// Whether the name is that of a start or an end, in a unit of `unit_words` or in none.
bool names_bound(std::string_view text, Role role, std::string_view unit_words) {
  return is_built_on(text, role == kStartColumn ? kStartWords : kEndWords,
                     {kNeutralWords, unit_words, " at "});
}

enum Fit : std::uint8_t { kNoFit, kOtherUnit, kByWords, kUsual, kExact };

Fit fit_of(const std::string& name, Role role, bool in_frames) {
  const std::string text = squeezed(name);
  if (kUsualNames[role].starts_with(" " + text + " ")) return kExact;
  const bool usual = is_one_of(text, kUsualNames[role]);
  if (role == kStartColumn || role == kEndColumn) {
    if (names_bound(text, role, in_frames ? kFrameWords : kSecondWords))
      return usual ? kUsual : kByWords;
    return names_bound(text, role, in_frames ? kSecondWords : kFrameWords) ? kOtherUnit : kNoFit;
  }
  if (usual) return kUsual;
  const bool by_words = role == kPathColumn ? !text.empty() && is_made_of(text, {kPathWords})
                                            : is_one_of(text, " labels classes ");
  return by_words ? kByWords : kNoFit;
}

void assign_roles(Columns& columns, bool in_frames) {
  const int count = static_cast<int>(columns.names.size());
  for (const Role role : {kPathColumn, kLabelColumn, kStartColumn, kEndColumn}) {
    Fit best = kNoFit;
    for (int place = 0; place < count; ++place) {
      const Fit fit = fit_of(columns.names[place], role, in_frames);
      const bool is_literal =
          fit == kExact && columns.names[place] == squeezed(columns.names[place]);
      if (fit > best ||
          (is_literal && columns.names[columns.places[role]] != columns.names[place])) {
        columns.places[role] = place;
        best = fit;
      } else if (fit == kByWords && best == kByWords && role >= kStartColumn) {
        columns.places[role] = -1;  // Two columns fit equally; check_header() refuses that.
      }
    }
  }
  // These two are an end only after their own start.
  const int start = columns.places[kStartColumn];
  for (int place = 0; place < count && start >= 0 && columns.places[kEndColumn] < 0; ++place) {
    const std::string pair = squeezed(columns.names[start]) + "-" + squeezed(columns.names[place]);
    if (is_one_of(pair, " t0-t1 onset-offset ")) columns.places[kEndColumn] = place;
  }
}

bool mentions(const std::string& name, std::string_view words) {
  return std::ranges::any_of(words_of(name), [&](std::string_view word) {
    return is_one_of(word.substr(0, word.find_last_not_of("0123456789") + 1), words);
  });
}

bool seems_a_time(const std::string& name) {
  const std::string text = squeezed(name);
  const std::vector all{kStartWords,   kEndWords,   kSecondWords, kFrameWords,
                        kNeutralWords, kVagueWords, kCountWords};
  const bool is_date =
      mentions(name,
               " upload uploaded download create created creation modified update updated publish "
               "published post date ");
  return mentions(name, kTimeWords) || (mentions(name, " time ") && !is_date) ||
         is_built_on(text, kStartWords, all) || is_built_on(text, kEndWords, all) ||
         is_built_on(text, kVagueWords, {kSecondWords, kNeutralWords, kVagueWords}) ||
         is_built_on(text, " frame ", {kCountWords, kVagueWords});
}

bool seems_a_length(const std::string& name) {
  return mentions(name, " duration ") ||
         is_built_on(squeezed(name), kLengthWords,
                     {kSecondWords, kFrameWords, kNeutralWords, kCountWords, " n ms "});
}

/// As in "1:02" and "00:01:02.5".
bool is_clock_time(std::string_view value) {
  const auto parts = split(value, ':');
  return parts.size() > 1 && parts.back().size() > 1 && std::ranges::all_of(parts, [](auto part) {
           return parse_number<double>(part).has_value();
         });
}

std::optional<double> number_at(const TextFields& row, int place) {
  if (place >= std::ssize(row)) return std::nullopt;
  std::string text = row[place];
  std::ranges::replace(text, ',', '.');
  return parse_number<double>(text);
}

/// Whether the header has only one of start and end, and the row's field could be the other.
bool may_be_other_bound(const Columns& columns, const TextFields& row, int place) {
  const int start = columns.places[kStartColumn];
  const int end = columns.places[kEndColumn];
  if ((start < 0) == (end < 0) || mentions(columns.names[place], kDescriptiveWords)) return false;
  const std::optional<double> from = number_at(row, start < 0 ? place : start);
  const std::optional<double> to = number_at(row, end < 0 ? place : end);
  if (from && to) return *to <= 0 || *from < *to;
  return number_at(row, place).has_value();
}

std::string unit_error(const Columns& columns, bool in_frames) {
  for (const Role role : {kStartColumn, kEndColumn}) {
    if (columns.places[role] < 0) continue;
    const std::string& name = columns.names[columns.places[role]];
    if (fit_of(name, role, in_frames) != kOtherUnit) continue;
    return fmt::format("the column '{0}' holds {1}; give list_unit=\"{1}\" to a Loader", name,
                       in_frames ? "seconds" : "frames");
  }
  return "";
}

}  // namespace

bool has_path_column(const TextFields& names) {
  return std::ranges::any_of(
      names, [](const std::string& name) { return fit_of(name, kPathColumn, false) != kNoFit; });
}

ColumnRoles find_columns(const std::vector<std::string>& names, bool in_frames) {
  Columns columns{.names = names};
  assign_roles(columns, in_frames);
  const auto [path, label, start, end] = columns.places;
  return {path, label, start, end, unit_error(columns, in_frames)};
}

std::optional<Columns> parse_header(std::string_view line, bool in_frames) {
  std::optional<Columns> pathless;
  for (const char separator : kSeparators) {
    Columns columns{separator, split_fields(line, separator)};
    if (std::ranges::any_of(columns.names, [](const std::string& name) {
          return parse_number<double>(name) || is_video_name(name);
        })) {
      return std::nullopt;
    }
    assign_roles(columns, in_frames);
    // A line with one known word among others, as in "Video list", is a title and not a header.
    if (separator == ' ' && std::ranges::count(columns.places, -1) > 2) break;
    if (columns.places[kPathColumn] >= 0) return columns;
    const bool names_no_file = line.find_first_of("./") == std::string_view::npos;
    if (columns.places[kLabelColumn] >= 0 && names_no_file && !pathless) pathless = columns;
  }
  return pathless;
}

bool is_caption_column(const std::string& name) { return mentions(name, kCaptionWords); }

void check_header(const Columns& columns, const TextFields& first_row, bool in_frames,
                  bool needs_labels) {
  const auto lacks = [&](Role role) { return columns.places[role] < 0; };
  if (lacks(kPathColumn))
    throw UsageError("no column is called 'path'; rename one, or give path= to a Loader");
  if (const std::string error = unit_error(columns, in_frames); !error.empty())
    throw UsageError(error);
  std::string unknown;
  for (int place = 0; place < std::ssize(columns.names); ++place) {
    const std::string& name = columns.names[place];
    if (std::ranges::count(columns.places, place) > 0) continue;
    // pandas gives its row numbers no name, or one of these.
    const bool row_number = name.empty() || is_one_of(squeezed(name), " unnamed0 index ");
    const bool by_value = (place < std::ssize(first_row) && is_clock_time(first_row[place])) ||
                          (!row_number && may_be_other_bound(columns, first_row, place));
    // A length by itself describes the whole video.
    const bool limits =
        seems_a_length(name)
            ? lacks(kStartColumn) != lacks(kEndColumn) ||
                  (lacks(kStartColumn) && mentions(name, kTimeWords))
            : (lacks(kStartColumn) || lacks(kEndColumn)) && (seems_a_time(name) || by_value);
    if (limits) {
      throw UsageError(
          fmt::format("the column '{}' is unknown, and may limit the time; give 'start' and 'end' "
                      "in {} from the video's start, or leave it out",
                      name, in_frames ? "frames" : "seconds"));
    }
    if (unknown.empty() && !row_number) unknown = name;
  }
  const bool has_captions = std::ranges::any_of(columns.names, is_caption_column);
  if (needs_labels && lacks(kLabelColumn) && !unknown.empty() && !has_captions) {
    throw UsageError(
        fmt::format("the column '{}' is unknown; call it 'label', or give label=False", unknown));
  }
}

}  // namespace reelfeed
