#include "io/folder.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <string_view>
#include <utility>

#include "core/text.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"

namespace reelfeed {
namespace {

std::vector<FolderEntry> list_remote_entries(std::string folder) {
  using Type = std::filesystem::file_type;
  if (split_url(folder).path.ends_with("/.")) folder.pop_back();
  std::vector<FolderEntry> entries;
  for (std::string& name : list_remote(folder, false)) {
    const bool is_folder = name.ends_with('/');
    if (is_folder) name.pop_back();
    if (name.empty()) continue;
    entries.push_back({std::move(name), is_folder ? Type::directory : Type::regular});
  }
  std::ranges::sort(entries, natural_less, &FolderEntry::name);
  return entries;
}

}  // namespace

std::vector<FolderEntry> list_entries(const std::filesystem::path& folder, std::error_code& error) {
  using Type = std::filesystem::file_type;
  error.clear();
  if (is_url(folder.native())) return list_remote_entries(folder);
  std::vector<FolderEntry> entries;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.empty() ? "." : folder.c_str()),
                                                   closedir);
  while (stream) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (!entry) break;
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    entries.push_back({std::string(name), entry->d_type == DT_DIR   ? Type::directory
                                          : entry->d_type == DT_REG ? Type::regular
                                                                    : Type::unknown});
  }
  error.assign(errno, std::generic_category());
  std::ranges::sort(entries, natural_less, &FolderEntry::name);
  return entries;
}

std::vector<std::string> list_folder(const std::filesystem::path& folder, std::error_code& error) {
  std::vector<std::string> names;
  for (FolderEntry& entry : list_entries(folder, error)) names.push_back(std::move(entry.name));
  return names;
}

FileStamp FileStamp::of(const std::filesystem::path& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) return {};
  return {status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

}  // namespace reelfeed
