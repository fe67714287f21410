// How decoders read. What is in the page cache is read on the spot, by the thread that wants it.
// What is not goes through its drive's queue, a little ahead of its use, and into the page cache.
#pragma once
#include <deque>
#include <future>

#include "io/byte_source.hpp"
#include "storage/remote_packets.hpp"

namespace reelfeed {

class SourceFile;

/// Reads the packets of a span, with neighbours merged. Failures throw InputError.
class PacketPrefetch {
 public:
  /// `packets` must outlive the object.
  PacketPrefetch(std::unique_ptr<const ByteSource> file, std::span<const Packet> packets);

  /// Fills `out`, which is as long as that packet. `index` never decreases from call to call.
  void read(std::size_t index, std::span<std::uint8_t> out);

 private:
  /// One read, for the packets up to `end`. It has no `bytes` if they are in the page cache.
  struct Stretch {
    std::size_t end = 0;
    std::int64_t position = 0;
    std::int64_t size = 0;
    std::shared_future<std::shared_ptr<std::uint8_t>> bytes{};
  };

  void plan_stretch();
  bool cached(std::size_t index) const;

  std::unique_ptr<const ByteSource> file_;
  std::span<const Packet> packets_;
  PacketWindow window_;                 ///< For a remote source, which uses none of the rest.
  std::shared_ptr<SourceFile> source_;  ///< Set once something was not in the page cache.
  std::deque<Stretch> stretches_;
  std::size_t planned_ = 0;  ///< Packets.
  std::int64_t planned_bytes_ = 0;
};

/// Reads those whole files, such as the images of a span, that would have to wait for a drive.
class FilePrefetch {
 public:
  /// `files` must outlive the object. `extent` gives the folder of relative names.
  explicit FilePrefetch(std::span<const std::string> files, Extent extent = {})
      : files_(files), extent_(std::move(extent)) {}

  /// Replaces the content of `out`, or returns false if the file is for the caller to read: it is
  /// in the page cache, is remote, is very large, or fails. `index` increases from call to call.
  bool take(std::size_t index, std::vector<std::uint8_t>& out);

 private:
  struct PendingFile {
    std::size_t index = 0;
    std::int64_t size = 0;
    std::shared_future<std::shared_ptr<std::uint8_t>> bytes{};
    std::shared_ptr<Fetch> remote{};
  };

  PendingFile fetch(std::size_t index) const;
  PendingFile fetch_remote(std::size_t index) const;

  std::span<const std::string> files_;
  Extent extent_;
  std::deque<PendingFile> pending_;
};

}  // namespace reelfeed
