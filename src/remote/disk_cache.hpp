#pragma once
#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "io/descriptor.hpp"

namespace reelfeed {

/// Blocks of remote objects in one file of a fixed size, as docs/formats.md describes it.
///
/// A block's key decides which set of 16 slots may hold it, and a new block takes a free slot there
/// or a random one. A slot has a checksum of its key and bytes, so one that is half written, by a
/// process that is still busy or has crashed, is just a miss. That is why any number of threads and
/// processes can share the file without a lock.
class DiskCache {
 public:
  static constexpr std::int64_t kBlockBytes = 64 << 10;
  using Key = std::array<std::uint64_t, 2>;

  /// The one that the environment names, or null. Throws as the constructor does.
  static std::shared_ptr<const DiskCache> current();

  /// Makes the folder and the file if need be. Throws OutputError.
  DiskCache(const std::filesystem::path& folder, std::int64_t most_bytes);

  /// `object` names one version of an object.
  static Key key_of(const std::string& object, std::int64_t block);

  /// Fills `out`, which is as long as the block, or returns false.
  bool get(const Key& key, std::span<std::uint8_t> out) const;
  /// A failure, as on a full disk, only means a later miss.
  void put(const Key& key, std::span<const std::uint8_t> bytes) const;

 private:
  std::int64_t set_start(const Key& key) const;

  Descriptor file_;
  mutable std::mutex choosing_;  ///< So that two threads do not take one free slot.
  std::int64_t sets_;
};

}  // namespace reelfeed
