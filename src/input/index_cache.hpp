// Indexes kept on disk, one file for each video. docs/formats.md describes them.
#pragma once
#include <filesystem>
#include <optional>

#include "media/video_index.hpp"

namespace reelfeed {

/// One file of a cache folder, named by a hash of `name`.
class CacheEntry {
 public:
  CacheEntry(const std::filesystem::path& folder, const std::string& name, const char* extension);

  /// Empty if it cannot be read.
  std::string load() const;
  /// Replaces it whole, if the folder can be written.
  void store(std::string_view bytes) const;

 private:
  std::filesystem::path file_;
};

/// `key` says which file, in which state, the index is of.
std::string encode_index(const std::string& key, const Index& index);
/// Nothing if the bytes are damaged, are of another version, or have another key.
std::optional<Index> decode_index(const std::string& key, std::string_view bytes);

/// The index from `folder` if the file has not changed since; otherwise a new one, which is kept
/// there. Processes may share the folder, and a folder that cannot be written is no error.
Index cached_index(const std::filesystem::path& folder, const VideoInput& input,
                   CancelToken& cancel);

}  // namespace reelfeed
