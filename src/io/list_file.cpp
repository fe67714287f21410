#include "io/list_file.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>

#include "core/text.hpp"
#include "io/byte_source.hpp"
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

std::string decode_text(const std::filesystem::path& path, std::string text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = from_utf16(path, text);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\0') != std::string::npos) {
    throw InputError(path, "is not a text file in UTF-8, or in UTF-16 with a byte order mark");
  }
  return text;
}

/// Whether a line starts with a word that people head a column of hosts with.
bool is_header_row(std::string_view line) {
  std::string word = lower_case(unquote(line.substr(0, line.find_first_of(",;|\t "))));
  if (word.ends_with('s')) word.pop_back();
  // As in "host_name".
  return std::ranges::all_of(split(word, '_'), [](std::string_view part) {
    return is_one_of(part, " name host node hostname ");
  });
}

}  // namespace

std::string read_text_file(const std::filesystem::path& path, const Extent& extent) {
  constexpr std::int64_t kMostBytes = 1 << 30;
  const auto file = open_source(path, extent);
  if (file->size() > kMostBytes) throw InputError(path, "it is over the limit of 1 GiB for a list");
  std::string text(file->size(), '\0');
  file->read(0, {reinterpret_cast<std::uint8_t*>(text.data()), text.size()});
  return decode_text(path, std::move(text));
}

std::vector<std::string_view> split_lines(std::string_view text) {
  auto lines = split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n');
  for (std::string_view& line : lines) line = line.substr(0, line.find_last_not_of('\r') + 1);
  return lines;
}

std::vector<ListLine> read_list_file(const std::filesystem::path& path) {
  return parse_list(path, read_text_file(path));
}

std::vector<ListLine> parse_list(const std::filesystem::path& path, std::string text) {
  text = decode_text(path, std::move(text));
  std::vector<ListLine> lines;
  int number = 0;
  for (const std::string_view raw : split_lines(text)) {
    const std::string_view line = trim(raw);
    ++number;
    if (!line.empty() && line[0] != '#') lines.push_back({number, std::string(line)});
  }
  return lines;
}

std::string clean_hostfile(const std::filesystem::path& path, const std::vector<ListLine>& lines) {
  std::string hosts;
  for (const ListLine& line : lines) {
    const std::string text =
        unquote(trim(std::string_view(line.text).substr(0, line.text.find('#'))));
    // The line of a host that is called "node" has a number of slots, or is the only one.
    const bool titles = text.find_first_of("0123456789") == std::string::npos;
    if (&line == lines.data() && lines.size() > 1 && titles && is_header_row(text)) continue;
    const std::size_t end = std::min(text.find_first_of(" \t"), text.size());
    const std::string host = unquote(std::string_view(text).substr(0, end));
    const std::string_view rest = trim(std::string_view(text).substr(end));
    if (host.empty() || (host + std::string(rest)).find_first_of(",;|\"'") != std::string::npos ||
        (!rest.empty() && rest.find('=') == std::string_view::npos)) {
      throw InputError(fmt::format("{}, line {}: expected HOST, HOST slots=N or HOST:N, not '{}'",
                                   path.string(), line.number, line.text));
    }
    hosts += fmt::format("{}{}{}\n", host, rest.empty() ? "" : " ", rest);
  }
  if (hosts.empty()) throw InputError(path, "lists no hosts");
  return hosts;
}

std::string unquote(std::string_view text) {
  const bool quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return std::string(quoted ? text.substr(1, text.size() - 2) : text);
}

}  // namespace reelfeed
