// Making the index of a packed set.
#pragma once
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/cancel_token.hpp"
#include "pack/set_layout.hpp"

namespace reelfeed {

struct IndexedSet {
  /// The size of each of the layout's videos that has a packed file, by name.
  std::map<std::string, std::int64_t> bytes;
  /// Videos that an earlier run packed, and whose source is no longer an input.
  std::vector<std::string> leftovers;
};

/// Writes the set index into `output`. A video that the index there has, unchanged, is not indexed
/// again.
IndexedSet write_set_index(const SetLayout& layout, const std::filesystem::path& output,
                           int threads, CancelToken& cancel);

}  // namespace reelfeed
