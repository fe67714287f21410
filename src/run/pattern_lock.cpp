#include "run/pattern_lock.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <string>
#include <system_error>

#include "core/digest.hpp"
#include "io/staged_file.hpp"
#include "reelfeed/error.hpp"
#include "run/journal.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

fs::path lock_file_of(const fs::path& pattern) {
  return pattern.parent_path() /
         fmt::format(".reelfeed-{}.lock", digest(pattern.filename().string()));
}

/// Throws if another live job holds the lock. Returns whether a stale lock file exists.
bool check_lock_file(const fs::path& pattern, const fs::path& journal) {
  std::ifstream in(lock_file_of(pattern));
  std::string name;
  if (!std::getline(in, name, '\0')) return in.is_open();
  const fs::path holder = pattern.parent_path() / name;
  std::error_code missing;
  if (!fs::equivalent(holder, journal, missing) && Journal::is_held(holder)) {
    throw OutputError(pattern,
                      "another job is writing frames under this pattern; write to another folder");
  }
  return true;
}

}  // namespace

void PatternLock::check(const fs::path& pattern, const fs::path& journal) {
  check_lock_file(pattern, journal);
}

PatternLock::PatternLock(const fs::path& pattern, const fs::path& journal, const fs::path& staging)
    : file_(lock_file_of(pattern)) {
  StagedFile staged(staging, file_);
  staged.append(fs::relative(journal, pattern.parent_path()).native());
  const bool stale = check_lock_file(pattern, journal);
  try {
    staged.commit(stale);
  } catch (const OutputError&) {
    check(pattern, journal);  // Another job may have been quicker.
    throw;
  }
}

PatternLock::~PatternLock() { unlink(file_.c_str()); }

}  // namespace reelfeed
