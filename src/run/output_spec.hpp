// What `-o` says: the kind of output, and the name that each source gets.
#pragma once
#include <filesystem>
#include <string>

#include "input/sources.hpp"

namespace reelfeed {

enum class OutputFormat : int { jpeg, png, raw, video, custom };

struct OutputSpec {
  /// Throws UsageError. Touches no file but to see which parts of `text` are folders.
  static OutputSpec parse(const std::string& text) { return parse(text, text); }
  /// For a text that was derived from the one that was `given`, which errors quote.
  static OutputSpec parse(const std::string& text, const std::string& given);

  /// Whether each source becomes one file, which is joined from a part for each task.
  bool is_in_parts() const {
    return format == OutputFormat::video || format == OutputFormat::custom;
  }
  /// Whether `name` has `{name}` or `{path}`.
  bool names_sources() const;
  /// The file or NamePattern of one source, relative to `folder`.
  std::filesystem::path name_of(const Source& source) const;

  OutputFormat format = OutputFormat::jpeg;
  std::filesystem::path folder;  ///< All that comes before the first name with a placeholder.
  std::string name;              ///< The rest.
  bool numbered = false;         ///< Its last part is a NamePattern.
};

}  // namespace reelfeed
