#pragma once
#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "curate/clip.hpp"
#include "curate/curation.hpp"
#include "run/fingerprint.hpp"

namespace reelfeed {

/// The files of clips that an earlier run of a job wrote, and that the job now drops or no longer
/// cuts. Only those of videos that are still inputs count, as no others could be made again.
class StaleClips {
 public:
  /// In the work folder. It lists them for the run that resumes an interrupted one.
  static constexpr const char* kListName = "stale.json";

  /// Make it before the clips are written, which replaces the journals that it reads. The rows must
  /// outlive it.
  StaleClips(const Curation& curation, std::span<const InputRow> rows,
             std::span<const CuratedClip> clips);

  /// Removes each that is as it was written, unless a row of its video has failed. Returns how many
  /// files that were. Throws OutputError.
  std::size_t remove(std::span<const CuratedClip> clips) const;

 private:
  struct File {
    std::filesystem::path name;  ///< Relative to the folder.
    Fingerprint written;
    std::string video;
    std::filesystem::path clip;  ///< Its clip's file, or pattern of frames.
  };

  void read_list();
  void write_list(std::span<const File> files) const;

  std::filesystem::path folder_;
  std::filesystem::path list_;  ///< Empty if the job has no work folder.
  std::span<const InputRow> rows_;
  std::vector<std::string> videos_;  ///< What the journals call the video of each row.
  std::vector<File> files_;
};

}  // namespace reelfeed
