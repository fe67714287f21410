// Which bytes to ask a server for, given the packets that are wanted.
#pragma once
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "io/byte_source.hpp"

namespace reelfeed {

/// Ranges that are at most this far apart are fetched as one.
inline constexpr std::int64_t kNeighbourGapBytes = 4 << 10;

/// Sorts regions, and joins those that are at most `widest_gap` bytes apart.
std::vector<Region> merge_regions(std::vector<Region> regions, std::int64_t widest_gap);

/// Starts to fetch the packets of spans of one remote stream. Of very long ones it takes
/// only the start, as the rest is fetched while they are decoded. It neither waits nor fails: the
/// decoder's own reads report what is wrong. Returns null if there is nothing to fetch.
std::shared_ptr<Fetch> fetch_spans(std::span<const Span> spans);

/// Keeps the requests for a span's packets ahead of their reading.
class PacketWindow {
 public:
  /// Sound lies between the packets, and up to this much of it arrives sooner than another answer.
  static constexpr std::int64_t kUsualGapBytes = 256 << 10;

  /// Packets that are at most `widest_gap` bytes apart come in one request.
  explicit PacketWindow(std::int64_t widest_gap = kUsualGapBytes) : widest_gap_(widest_gap) {}

  /// Call it before each packet is read. `index` never decreases from call to call.
  void advance(const ByteSource& file, std::span<const Packet> packets, std::size_t index);

 private:
  struct Part {
    std::size_t end = 0;  ///< One past its last packet.
    std::shared_ptr<Fetch> fetch;
  };

  std::int64_t widest_gap_;
  std::deque<Part> parts_;
};

}  // namespace reelfeed
