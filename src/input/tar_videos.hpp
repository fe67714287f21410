// The videos of a tar file, and their labels.
#pragma once
#include <map>
#include <string>
#include <vector>

#include "core/extent.hpp"
#include "input/file_kind.hpp"
#include "input/labels.hpp"
#include "io/tar_file.hpp"

namespace reelfeed {

class TarVideos {
 public:
  struct Video {
    std::string name;  ///< The tar file's path, and then the member's.
    Extent extent;
    Label label;
  };

  /// Reads the headers and the .cls files. Throws InputError.
  TarVideos(const std::string& file, const Extent& extent);

  /// The members that `filter` takes, in their order.
  std::vector<Video> all(VideoFilter& filter) const;
  /// The last member of this name, whatever it holds. Throws InputError if there is none.
  Video named(const std::string& member) const;

 private:
  Video video_of(std::size_t member) const;

  std::string file_;
  Extent extent_;  ///< Of the tar file as it was when it was listed.
  std::vector<TarMember> members_;
  std::map<std::string, std::size_t> by_name_;
  std::map<std::size_t, std::string> labels_;  ///< By member, from .cls files.
};

}  // namespace reelfeed
