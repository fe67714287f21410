// From a source to its entry in the index of a packed set.
#pragma once
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "input/set_index.hpp"
#include "input/sources.hpp"

namespace reelfeed {

struct PackedVideo {
  std::shared_ptr<const SetIndex> set;
  SetEntry entry;
  /// The source that was asked for, with the packed file's name if it had the original's.
  Source source;
};

/// Looks for a set index in each folder above a video, once a folder. Any thread may call it.
class SetFinder {
 public:
  /// Nothing if no set lists the source. It opens no video.
  std::optional<PackedVideo> find(const Source& source);
  /// Whether the video's outline still holds. It reads the header only of a file that may have
  /// changed since the index was written, and takes a remote one on trust.
  bool is_unchanged(const PackedVideo& video);
  /// The set's index of the video. Nothing, and a note, if the video has changed since.
  std::optional<Index> index_of(const PackedVideo& video);

  bool has_found_any() const { return has_found_any_; }
  /// What was wrong with each set that could not be used as it is.
  std::vector<std::string> notes() const;

 private:
  /// What the headers of a set's videos have shown.
  struct Trust {
    int confirmed = 0;
    std::int64_t until_ns = 0;  ///< A file whose status changed no later is taken to be unchanged.
  };

  struct Folder {
    std::mutex reading;
    std::atomic<bool> is_known{false};  ///< From then on, `set` does not change.
    std::shared_ptr<const SetIndex> set;
  };

  /// `folder` is absolute, and ends in a slash. Null if it has no index that can be used.
  std::shared_ptr<const SetIndex> set_in(std::string_view folder);

  std::atomic<bool> has_found_any_{false};
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Folder>, std::less<>> by_folder_;
  std::map<const SetIndex*, std::string> changes_;  ///< The first in each set.
  std::map<const SetIndex*, Trust> trust_;
  std::vector<std::string> refusals_;
};

}  // namespace reelfeed
