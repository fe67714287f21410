#pragma once
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/extent.hpp"

namespace reelfeed {

struct ListLine {
  int number;  ///< From 1.
  std::string text;
};

/// The content of a text file as UTF-8. The file may also be UTF-16, with a byte order mark. Throws
/// InputError.
std::string read_text_file(const std::filesystem::path& path, const Extent& extent = {});

/// The lines of a text, without their endings of whichever kind.
std::vector<std::string_view> split_lines(std::string_view text);

/// The trimmed lines of a text file, without blank ones and `#` comments.
std::vector<ListLine> read_list_file(const std::filesystem::path& path);

/// The same for a file's content.
std::vector<ListLine> parse_list(const std::filesystem::path& path, std::string text);

/// An MPI hostfile as launchers take it: a host on each line, and what follows its name. A header
/// row and quotes are dropped. Throws an InputError that names a line with any other separator.
std::string clean_hostfile(const std::filesystem::path& path, const std::vector<ListLine>& lines);

/// `text` without the single or double quotes around it, if it has them.
std::string unquote(std::string_view text);

}  // namespace reelfeed
