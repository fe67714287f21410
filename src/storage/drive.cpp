#include "storage/drive.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <fstream>
#include <set>

#include "core/text.hpp"
#include "io/folder.hpp"

namespace reelfeed {
namespace {

class DriveTracer {
 public:
  explicit DriveTracer(std::filesystem::path root) : root_(std::move(root)) {}

  Drive trace(dev_t device) {
    add_device(device);
    return {fmt::format("{}", fmt::join(disks_, "+")), kind_, static_cast<int>(disks_.size())};
  }

 private:
  void add_device(dev_t device) {
    const std::string number = fmt::format("{}:{}", major(device), minor(device));
    if (!add_block(root_ / "sys/dev/block" / number) && !add_mount(number)) {
      disks_.insert("device " + number);
    }
  }

  bool add_block(const std::filesystem::path& link) {
    std::error_code error;
    auto folder = std::filesystem::canonical(link, error);
    if (error) return false;
    if (FileStamp::of(folder / "partition").exists()) folder = folder.parent_path();
    if (!seen_.insert(folder).second) return !disks_.empty();

    bool stacked = false;
    for (const auto& name : list_folder(folder / "slaves", error)) {
      stacked |= add_block(folder / "slaves" / name);
    }
    std::string image;
    std::getline(std::ifstream(folder / "loop/backing_file"), image);
    if (stacked || add_file(image)) return true;

    const std::string name = folder.filename();
    disks_.insert(name.starts_with("nvme") ? name.substr(0, name.find('n', 1)) : name);
    return true;
  }

  bool add_file(const std::string& file) {
    struct stat status {};
    if (stat(file.c_str(), &status) != 0) return false;
    add_device(status.st_dev);
    return true;
  }

  /// For file systems that make up their device numbers.
  bool add_mount(const std::string& number) {
    std::ifstream mounts(root_ / "proc/self/mountinfo");
    for (std::string line; std::getline(mounts, line);) {
      const auto fields = split(line, ' ');
      const auto dash = line.find(" - ");
      if (fields.size() < 3 || fields[2] != number || dash == std::string::npos) continue;
      const auto rest = split(std::string_view(line).substr(dash + 3), ' ');
      return rest.size() >= 2 && add_source(rest[0], rest[1]);
    }
    return false;
  }

  bool add_source(std::string_view type, std::string_view source) {
    if (type == "tmpfs" || type == "ramfs" || type == "hugetlbfs") {
      kind_ = Drive::Kind::memory;
      disks_.insert(Drive::memory().name);
      return true;
    }
    if (source.starts_with("/dev/")) {
      std::error_code error;
      const auto node = std::filesystem::weakly_canonical(root_ / source.substr(1), error);
      return !error && add_block(root_ / "sys/class/block" / node.filename());
    }
    const bool share = source.starts_with("//");
    const auto end = share ? source.find('/', 2) : source.find(":/");
    if (end == std::string_view::npos) return false;
    kind_ = Drive::Kind::network;
    disks_.emplace(source.substr(0, end));
    return true;
  }

  std::filesystem::path root_;
  std::set<std::filesystem::path> seen_;
  std::set<std::string> disks_;
  Drive::Kind kind_ = Drive::Kind::disk;
};

}  // namespace

Drive find_drive(dev_t device, const std::filesystem::path& root) {
  return DriveTracer(root).trace(device);
}

}  // namespace reelfeed
