#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "io/descriptor.hpp"

namespace reelfeed::bench {

/// The files that `bench io` reads, by the name of their drive.
class IoInputs {
 public:
  struct File {
    std::string path;
    std::int64_t size = 0;
  };

  /// A folder stands for all files below it. In one that has none, a scratch file is made, which
  /// has no name and so cannot outlast the process. Throws Error.
  IoInputs(const std::vector<std::string>& paths, std::int64_t scratch_bytes);

  const std::map<std::string, std::vector<File>>& drives() const { return drives_; }
  /// What is read from one drive, for people.
  std::string describe(const std::string& drive) const;

 private:
  bool add_file(const std::string& path);
  void add_folder(const std::string& folder, std::int64_t scratch_bytes);

  std::map<dev_t, std::string> names_;
  std::map<std::string, std::vector<File>> drives_;
  std::vector<Descriptor> scratch_;
};

}  // namespace reelfeed::bench
