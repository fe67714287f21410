// The videos of a tar file, with their labels and sidecars.
#pragma once
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/extent.hpp"
#include "input/file_kind.hpp"
#include "input/labels.hpp"
#include "io/tar_file.hpp"
#include "reelfeed/table.hpp"

namespace reelfeed {

/// A .json or .txt file that belongs to a video of its tar file.
struct Sidecar {
  std::string name;  ///< What follows the key, as in WebDataset: "json", or "en.txt".
  std::int64_t offset = 0;
  std::int64_t size = 0;
};

/// `extent` is that of the `video`. Throws InputError.
std::vector<Field> read_sidecars(const std::string& video, const Extent& extent,
                                 std::span<const Sidecar> sidecars);

/// Starts to fetch them if the tar file is on a server. Keep the result until they have been read.
std::shared_ptr<Fetch> fetch_sidecars(const std::string& video, const Extent& extent,
                                      std::span<const Sidecar> sidecars);

class TarVideos {
 public:
  struct Video {
    std::string name;  ///< The tar file's path, and then the member's.
    Extent extent;
    Label label;
    std::vector<Sidecar> sidecars{};
  };

  /// Reads the headers and the .cls files. Throws InputError.
  TarVideos(const std::string& file, const Extent& extent);

  /// The members that `filter` takes, in their order. With `or_images`, and if no member is named
  /// like a video, also the images that have a label or a sidecar, as WebDataset's samples do.
  std::vector<Video> all(VideoFilter& filter, bool or_images = false) const;
  /// The last member of this name, whatever it holds. Throws InputError if there is none.
  Video named(const std::string& member) const;

 private:
  void find_sidecars();
  Video video_of(std::size_t member) const;

  std::string file_;
  Extent extent_;  ///< Of the tar file as it was when it was listed.
  std::vector<TarMember> members_;
  std::map<std::string, std::size_t> by_name_;
  std::map<std::size_t, Label> labels_;  ///< By member, from .cls and .classname files.
  std::map<std::size_t, std::vector<Sidecar>> sidecars_;  ///< By member.
  std::vector<bool> is_sidecar_;  ///< By member: whether it belongs to a video.
};

}  // namespace reelfeed
