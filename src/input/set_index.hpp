// One file with the indexes of all videos of a packed set. docs/formats.md describes it.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/span.hpp"
#include "io/byte_source.hpp"
#include "media/outline.hpp"

namespace reelfeed {

/// Its name, in the top folder of the set.
inline constexpr std::string_view kSetIndexName = ".reelfeed-index";

/// What the table of a set index says of one video.
struct SetEntry {
  /// Whether `video` has the size and the header of this one.
  bool describes(const ByteSource& video) const;

  std::string name;    ///< Relative to the set's folder.
  std::string origin;  ///< The name that it had before it was packed, if that differs.
  std::int64_t bytes = 0;
  /// The start of the file holds the MP4 sample tables. Its digest tells the video from any other,
  /// wherever and however the file was copied.
  std::int64_t header_bytes = 0;
  std::string header_digest;
  Outline outline;
  std::int64_t record_offset = 0;  ///< Where its whole index is.
  std::int64_t record_bytes = 0;
};

/// Holds the table in memory, and reads a video's whole index when it is asked for. Any thread may
/// call it.
class SetIndex {
 public:
  /// Throws InputError if the file is damaged or from a later release.
  explicit SetIndex(const ByteSource& file);

  /// The video that has this name or, failing that, had it before it was packed.
  std::optional<SetEntry> find(std::string_view name) const;
  std::vector<SetEntry> entries() const;
  /// When this file was written or copied.
  std::int64_t written_ns() const { return extent_.version.status_changed_ns; }
  /// Asks a server for what index_of() reads of this file. Null if the file is local.
  std::shared_ptr<Fetch> fetch_record(const SetEntry& entry) const;
  /// Nothing if `video` is not the file that was indexed, or if the record cannot be read.
  std::optional<Index> index_of(const SetEntry& entry, const ByteSource& video) const;

 private:
  /// Reads the entry at the start of `rest`, and moves past it. Throws InputError.
  SetEntry take_entry(std::string_view& rest) const;

  std::string path_;
  Extent extent_;
  std::int64_t table_offset_ = 0;
  std::string table_;
  /// The hash of each name and origin, and where its entry is in `table_`. Sorted.
  std::vector<std::pair<std::size_t, std::size_t>> places_;
};

/// A video as a set index will hold it.
struct SetRecord {
  /// Nothing unless the video is upright, has square pixels and has its sample tables first.
  static std::optional<SetRecord> of(std::string name, std::string origin, const Index& index,
                                     const ByteSource& video);

  SetEntry entry;
  std::string bytes;
};

/// Makes a set index in one pass.
class SetIndexWriter {
 public:
  using Write = std::function<void(std::string_view)>;

  explicit SetIndexWriter(Write write);
  void add(SetRecord record);
  void finish();

 private:
  Write write_;
  std::int64_t offset_;
  std::string table_;
};

}  // namespace reelfeed
