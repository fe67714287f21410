#include "io/folder.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "core/text.hpp"

namespace reelfeed {

std::vector<std::string> list_folder(const std::filesystem::path& folder, std::error_code& error) {
  std::vector<std::string> names;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names, natural_less);
  return names;
}

FileStamp FileStamp::of(const std::filesystem::path& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) return {};
  return {status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

}  // namespace reelfeed
