#include "input/working_folder.hpp"

#include <memory>
#include <system_error>

#include "core/text.hpp"
#include "io/folder.hpp"
#include "io/name_pattern.hpp"

namespace reelfeed {

WorkingFolder::WorkingFolder(const std::string& folder) {
  std::error_code error;  // A process's folder may have been deleted.
  const auto path = folder.empty() ? std::filesystem::current_path(error)
                                   : std::filesystem::absolute(folder, error);
  if (!error) extent_.folder = std::make_shared<const std::string>(path);
}

std::filesystem::path WorkingFolder::locate(const std::filesystem::path& name) const {
  return extent_.folder && !name.empty() ? *extent_.folder / name : name;
}

std::optional<std::pair<std::string, std::string>> WorkingFolder::split_member(
    const std::string& name) const {
  const std::string lower = lower_case(name);
  for (std::size_t at = 0; (at = lower.find(".tar/", at)) != std::string::npos;) {
    at += 4;
    std::error_code error;
    if (std::filesystem::is_regular_file(locate(name.substr(0, at)), error)) {
      return std::pair(name.substr(0, at), name.substr(at + 1));
    }
  }
  return std::nullopt;
}

bool WorkingFolder::has(const std::filesystem::path& name) const {
  if (FileStamp::of(locate(name)).exists() || split_member(name)) return true;
  return NamePattern::parse(name.filename().string()) &&
         FileStamp::of(locate(name.parent_path() / ".")).exists();
}

}  // namespace reelfeed
