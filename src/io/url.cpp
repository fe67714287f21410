#include "io/url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "core/text.hpp"

namespace reelfeed {
namespace {

bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_letter_or_digit(char c) { return is_ascii_letter(c) || (c >= '0' && c <= '9'); }

/// Removes and returns all before the first of `ends`.
std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

}  // namespace

bool is_url(std::string_view name) {
  const auto end = std::ranges::find_if_not(
      name, [](char c) { return is_letter_or_digit(c) || c == '+' || c == '-'; });
  return end - name.begin() > 1 && is_ascii_letter(name[0]) &&
         std::string_view(end, name.end()).starts_with("://");
}

UrlParts split_url(std::string_view name) {
  if (!is_url(name)) return {};
  UrlParts parts{lower_case(take_until(name, ":"))};
  name.remove_prefix(3);
  if (!parts.is_http()) {
    parts.host = take_until(name, "/");
    parts.path = name;
    return parts;
  }
  parts.host = take_until(name, "/?#");
  if (const std::size_t at = parts.host.rfind('@'); at != std::string_view::npos) {
    parts.login = parts.host.substr(0, at);
    parts.host.remove_prefix(at + 1);
  }
  parts.path = take_until(name, "?#");
  if (name.starts_with('?')) parts.query = take_until(name, "#").substr(1);
  return parts;
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    if (is_letter_or_digit(c) || std::string_view("-._~").find(c) != std::string_view::npos ||
        kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool escape = text[i] == '%' && i + 2 < text.size() &&
                        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += escape ? static_cast<char>(byte) : text[i];
    if (escape) i += 2;
  }
  return decoded;
}

std::string join_name(const std::string& folder, const std::string& name) {
  if (is_url(name)) return name;
  if (!split_url(folder).is_http()) return std::filesystem::path(folder) / name;
  std::string escaped;
  for (const char c : name) {
    escaped += c == '%' || c == '?' || c == '#' ? percent_encode({&c, 1}) : std::string(1, c);
  }
  return std::filesystem::path(folder) / escaped;
}

bool lies_under(std::string_view url, std::string_view prefix) {
  const UrlParts inner = split_url(url);
  const UrlParts outer = split_url(prefix);
  if (inner.scheme.empty() || inner.scheme != outer.scheme) return false;
  if (outer.host.empty() && outer.path.empty()) return true;  // The prefix is the scheme alone.
  const auto plain = [](const UrlParts& parts) {
    std::string path = parts.is_http() ? percent_decode(parts.path) : std::string(parts.path);
    return path.ends_with('/') ? path : path + '/';
  };
  const std::string folder = plain(outer);
  std::string path = plain(inner);
  const bool same_host =
      inner.is_http() ? lower_case(inner.host) == lower_case(outer.host) : inner.host == outer.host;
  if (!same_host || !path.starts_with(folder)) return false;
  // Some servers take a backslash for a slash, and drop what follows a semicolon.
  std::ranges::replace(path, '\\', '/');
  std::ranges::replace(path, ';', '/');
  return path.find("/../", folder.size() - 1) == std::string::npos;
}

std::string without_secrets(std::string_view text) {
  const std::string lower = lower_case(text);
  std::string clean;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = lower.find("http", at)) != std::string::npos;) {
    // A path may hold spaces, so the URL ends only at one that follows its query.
    const std::size_t end = text.find_first_of(" \t\n\"'", text.find_first_of("?\n", at));
    const std::string_view url = text.substr(at, end - at);
    const UrlParts parts = split_url(url);
    if (!parts.is_http()) {
      ++at;
      continue;
    }
    clean += text.substr(done, at - done);
    clean += parts.origin();
    done = at = parts.host.data() + parts.host.size() - text.data();
    // Another URL may follow in what seemed to be the path.
    if (parts.query.empty() || parts.path.find("://") != std::string_view::npos) continue;
    clean += parts.path;
    done = at = std::min(end, text.size());
  }
  return clean += text.substr(done);
}

}  // namespace reelfeed
