#pragma once
#include <sys/types.h>

#include <filesystem>
#include <string>

namespace reelfeed {

/// The storage behind a file system. Files whose drives have the same name share one queue.
struct Drive {
  enum class Kind { disk, network, memory };

  std::string name;  ///< Such as "nvme0", "sda+sdb" for an array, a server, or "memory".
  Kind kind = Kind::disk;
  int members = 1;  ///< The disks of an array.

  static Drive memory() { return {"memory", Kind::memory}; }
};

/// The drive behind a file's `st_dev`. It sees through partitions, NVMe namespaces, md, dm and loop
/// devices. A device that cannot be traced is a drive of its own. `root` holds sys/ and proc/.
Drive find_drive(dev_t device, const std::filesystem::path& root = "/");

}  // namespace reelfeed
