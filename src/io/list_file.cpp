#include "io/list_file.hpp"

#include <iconv.h>

#include "core/text.hpp"
#include "io/input_file.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// Windows PowerShell and Excel's "Unicode text" write this.
std::string from_utf16(const std::filesystem::path& path, std::string text) {
  std::string result(2 * text.size(), '\0');
  char* in = text.data();
  char* out = result.data();
  std::size_t in_left = text.size();
  std::size_t out_left = result.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
  }
  if (in_left > 0) throw InputError(path, "its UTF-16 cannot be read; save it as UTF-8");
  result.resize(result.size() - out_left);
  return result;
}

}  // namespace

std::vector<ListLine> read_list_file(const std::filesystem::path& path) {
  std::vector<std::uint8_t> bytes;
  InputFile(path).read_all(bytes);
  std::string text(bytes.begin(), bytes.end());
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = from_utf16(path, text);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\0') != std::string::npos) throw InputError(path, "is not a text file");

  std::vector<ListLine> lines;
  int number = 0;
  for (const auto raw : split(text, text.find('\n') == std::string::npos ? '\r' : '\n')) {
    const std::string_view line = trim(raw);
    ++number;
    if (!line.empty() && line[0] != '#') lines.push_back({number, std::string(line)});
  }
  return lines;
}

std::string unquote(std::string_view text) {
  const bool quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return std::string(quoted ? text.substr(1, text.size() - 2) : text);
}

}  // namespace reelfeed
