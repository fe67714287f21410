#pragma once
#include <filesystem>

namespace reelfeed {

/// A new folder in TMPDIR or /tmp, which is removed with all that it holds when the object is
/// destroyed.
class TemporaryFolder {
 public:
  /// Throws OutputError.
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  /// Absolute, so that it holds for a child process in another working folder.
  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace reelfeed
