#pragma once
#include <filesystem>
#include <string>
#include <vector>

namespace reelfeed {

struct ListLine {
  int number;  ///< From 1.
  std::string text;
};

/// The lines of a text file that say something, trimmed: no blank ones and no `#` comments. It
/// may have any line ending, and be UTF-8 or, with a byte order mark, UTF-16. Throws InputError.
std::vector<ListLine> read_list_file(const std::filesystem::path& path);

/// `text` without the single or double quotes around it, if it has them.
std::string unquote(std::string_view text);

}  // namespace reelfeed
