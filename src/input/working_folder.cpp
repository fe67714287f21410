#include "input/working_folder.hpp"

#include <memory>
#include <system_error>

#include "core/text.hpp"
#include "input/file_kind.hpp"
#include "io/byte_source.hpp"
#include "io/folder.hpp"
#include "io/name_pattern.hpp"
#include "io/url.hpp"

namespace reelfeed {
namespace {

/// Whether a URL seems to be a name and no more, and not a line of a list with a label after it.
bool is_whole_name(const std::string& url) {
  const UrlParts parts = split_url(url);
  const auto has_separator = [](std::string_view text) {
    return text.find_first_of(" \t,;|") != std::string_view::npos;
  };
  if (has_separator(parts.query)) return false;
  return is_video_name(parts.path) || is_tar_name(parts.path) ||
         (!has_separator(parts.path) && (parts.path.ends_with('/') || !parts.query.empty()));
}

}  // namespace

WorkingFolder::WorkingFolder(const std::string& folder) {
  std::error_code error;  // A process's folder may have been deleted.
  const auto path = folder.empty() ? std::filesystem::current_path(error)
                                   : std::filesystem::absolute(folder, error);
  if (!error) extent_.folder = std::make_shared<const std::string>(path);
}

std::filesystem::path WorkingFolder::locate(const std::filesystem::path& name) const {
  return extent_.folder && !name.empty() && !is_url(name.native()) ? *extent_.folder / name : name;
}

std::optional<std::pair<std::string, std::string>> WorkingFolder::split_member(
    const std::string& name) const {
  const std::string lower = lower_case(name);
  for (std::size_t at = 0; (at = lower.find(".tar/", at)) != std::string::npos;) {
    at += 4;
    if (is_tar_file(name.substr(0, at))) return std::pair(name.substr(0, at), name.substr(at + 1));
  }
  return std::nullopt;
}

bool WorkingFolder::is_tar_file(const std::string& name) const {
  std::error_code error;
  if (!is_url(name)) return std::filesystem::is_regular_file(locate(name), error);
  const auto [found, first] = remote_tars_.try_emplace(name);
  if (first) found->second = current_version(name).size >= 0;
  return found->second;
}

bool WorkingFolder::has(const std::filesystem::path& name) const {
  if (is_url(name.native())) return is_whole_name(name);
  if (FileStamp::of(locate(name)).exists() || split_member(name)) return true;
  return NamePattern::parse(name.filename().string()) &&
         FileStamp::of(locate(name.parent_path() / ".")).exists();
}

}  // namespace reelfeed
