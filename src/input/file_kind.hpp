// Which files are videos.
#pragma once
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/extent.hpp"

namespace reelfeed {

/// Whether the name ends like that of a video.
bool is_video_name(const std::filesystem::path& file);

/// Whether the name ends like that of a tar file, compressed or not.
bool is_tar_name(const std::filesystem::path& file);

/// Whether the name ends like that of a list, or in `also`, and is not that of a folder.
bool is_list_file(const std::filesystem::path& file, const std::string& also = ".txt");

/// Picks the videos from the files of folders and tar files, and keeps count of the rest.
class VideoFilter {
 public:
  /// Only a file whose extension does not tell is opened. One that is no video is left out.
  bool takes(const std::string& file, const Extent& extent = {});
  /// Counts `count` files like `file` as left out.
  void leave_out(const std::string& file, std::int64_t count = 1);
  /// Adds a line that names what was left out, if anything was.
  void report(std::vector<std::string>& notes) const;

 private:
  struct Tally {
    std::int64_t videos = 0;
    std::int64_t others = 0;
    std::string first_other;
  };

  std::map<std::string, Tally> by_extension_;
};

}  // namespace reelfeed
