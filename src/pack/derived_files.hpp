#pragma once
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/descriptor.hpp"
#include "io/staged_file.hpp"
#include "run/fingerprint.hpp"

namespace reelfeed {

/// The hidden folder of a packed set, for the record of DerivedFiles and for unfinished tar files.
inline constexpr std::string_view kPackFolder = ".reelfeed-pack";

/// Writes the files of a packed set that the run's journal does not cover: copies and tar files. It
/// records each, so that a later run can tell whether the file is up to date, and whether someone
/// has edited it. Names are relative to the set's folder. Failures throw OutputError.
class DerivedFiles {
 public:
  /// With `overwrite`, no file is up to date and any may be replaced.
  DerivedFiles(std::filesystem::path folder, bool overwrite);

  /// Whether the file is as it was written with this `key`, a digest of all that it was made of.
  bool is_current(const std::string& name, const std::string& key) const;
  /// Says that the set has a copy of this name, which is current or has just been written.
  void keep_copy(const std::string& name) { copies_.insert(name); }
  /// Removes the earlier copies of files that are gone, if the same bytes are now kept in another
  /// folder. Returns their names.
  std::vector<std::string> remove_moved_copies(
      const std::function<bool(const std::string&)>& is_gone) const;
  /// Removes what a killed run was writing.
  void sweep() const;
  /// Whether there is a file that may not be replaced.
  bool is_foreign(const std::string& name) const;
  /// Writes what `fill` makes. Returns false, and leaves the file, if that is foreign and differs.
  bool write(const std::string& name, const std::string& key,
             const std::function<void(StagedFile&)>& fill);

 private:
  struct Record {
    std::string key;
    Fingerprint file;
  };

  std::filesystem::path folder_;
  std::filesystem::path record_file_;
  bool overwrite_;
  std::map<std::string, Record> records_;
  std::set<std::string> copies_;
  std::streamoff whole_bytes_ = 0;  ///< Of the record file, up to the end of its last whole line.
  Descriptor appended_;
};

}  // namespace reelfeed
