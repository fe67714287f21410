#include "bench/io/inputs.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "io/byte_source.hpp"
#include "io/staged_file.hpp"
#include "reelfeed/error.hpp"
#include "storage/drive.hpp"

namespace reelfeed::bench {
namespace {

/// Random, as some drives and file systems compress.
Descriptor make_scratch_file(const std::filesystem::path& folder, std::int64_t bytes) {
  std::string name = folder / ".reelfeed-bench-XXXXXX";
  Descriptor fd(mkostemp(name.data(), O_CLOEXEC));
  if (!fd) throw OutputError(folder, "has no files to read, and none can be made: " + errno_text());
  unlink(name.c_str());
  std::mt19937_64 random;
  std::vector<std::uint64_t> block(1 << 17);
  for (std::int64_t left = bytes; left > 0; left -= 1 << 20) {
    std::ranges::generate(block, std::ref(random));
    const Bytes content(reinterpret_cast<const std::uint8_t*>(block.data()), 1 << 20);
    write_all(fd.get(), content.first(std::min(std::ssize(content), left)), name);
  }
  if (fdatasync(fd.get()) != 0) throw OutputError(name, errno_text());
  return fd;
}

}  // namespace

IoInputs::IoInputs(const std::vector<std::string>& paths, std::int64_t scratch_bytes) {
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) {
      add_folder(path, scratch_bytes);
    } else if (!add_file(path)) {
      throw InputError(path, "the file is empty");
    }
  }
  // Each setting reads on from the last, and should meet the same mix of small and large files.
  for (auto& [drive, files] : drives_) std::ranges::shuffle(files, std::mt19937());
}

std::string IoInputs::describe(const std::string& drive) const {
  const auto& files = drives_.at(drive);
  double bytes = 0;
  for (const File& file : files) bytes += static_cast<double>(file.size);
  const bool scratch = files.front().path.starts_with("/proc/self/fd/");
  return fmt::format("{:.2f} GB in {}", bytes / 1e9,
                     files.size() > 1 ? fmt::format("{} files", files.size())
                     : scratch        ? "a scratch file"
                                      : files.front().path);
}

bool IoInputs::add_file(const std::string& path) {
  struct stat status {};
  open_regular_file(path, path, status);
  if (status.st_size == 0) return false;
  const auto [name, first] = names_.try_emplace(status.st_dev);
  if (first) name->second = find_drive(status.st_dev).name;
  drives_[name->second].push_back({path, status.st_size});
  return true;
}

void IoInputs::add_folder(const std::string& folder, std::int64_t scratch_bytes) {
  namespace fs = std::filesystem;
  constexpr int kEnoughFiles = 100'000;
  int found = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end && found < kEnoughFiles; entry.increment(error)) {
    std::error_code broken;
    const bool readable =
        entry->is_regular_file(broken) && access(entry->path().c_str(), R_OK) == 0;
    if (readable && add_file(entry->path())) ++found;
  }
  if (error) throw InputError(folder, error.message());
  if (found > 0) return;
  const int fd = scratch_.emplace_back(make_scratch_file(folder, scratch_bytes)).get();
  add_file(fmt::format("/proc/self/fd/{}", fd));
}

}  // namespace reelfeed::bench
