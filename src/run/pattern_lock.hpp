#pragma once
#include <filesystem>

namespace reelfeed {

/// Keeps other jobs from writing frames under one pattern, however they spell it.
///
/// It is a hidden file beside the frames that names the job's journal, and it counts only while a
/// live run holds that journal. So a job needs no descriptor for each source, and a killed job
/// blocks no other.
class PatternLock {
 public:
  /// Throws OutputError if a job with another journal has the pattern.
  static void check(const std::filesystem::path& pattern, const std::filesystem::path& journal);

  /// Throws like check(). `staging` is as for StagedFile.
  PatternLock(const std::filesystem::path& pattern, const std::filesystem::path& journal,
              const std::filesystem::path& staging);
  PatternLock(const PatternLock&) = delete;
  PatternLock& operator=(const PatternLock&) = delete;
  ~PatternLock();

 private:
  std::filesystem::path file_;
};

}  // namespace reelfeed
