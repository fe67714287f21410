#pragma once
#include <cstdint>
#include <unordered_map>

#include "media/demuxer.hpp"

namespace reelfeed {

/// Tells where the packets of an MP4 with several edits jump to another part of their track.
/// libavformat begins each edit at a key frame, but does not mark it.
class EditCuts {
 public:
  EditCuts(Demuxer& demuxer, const AVStream& video);

  /// Whether there is a cut between two packets in a row, which lie at these positions.
  bool separates(std::int64_t first, std::int64_t second) const;

 private:
  /// For each sample's position, that of the next in the track. Empty if there is one edit at most.
  std::unordered_map<std::int64_t, std::int64_t> successors_;
};

}  // namespace reelfeed
