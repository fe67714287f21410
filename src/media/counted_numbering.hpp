// From the record of a full decode to frame numbers that damage does not shift. No I/O.
#pragma once
#include <optional>
#include <set>
#include <vector>

#include "media/lost_start.hpp"

namespace reelfeed {

struct DecodedPicture {
  std::size_t packet = 0;
  std::int64_t trigger = -1;  ///< The packet at which it was output, or -1 for the stream's end.
  bool key = false;           ///< A key frame that is free of damage.
};

struct DecodeRecord {
  std::vector<PacketFacts> packets;
  std::vector<bool> decoded;             ///< Whether each gave a picture, shown or not.
  std::vector<DecodedPicture> pictures;  ///< Those that are shown, in that order.
  std::set<std::size_t> concealed{};     ///< The packets whose pictures are damaged.
};

struct CountedNumbering {
  std::vector<std::int64_t> stamps;           ///< Of all frames, for repair_times().
  std::vector<std::int64_t> suspect_packets;  ///< These two are as in Stream.
  std::vector<std::int64_t> lost_frames;
};

/// From damage to the next key frame, each packet that gives no picture or is missing still takes a
/// frame number. `entry` and `lost` are as for find_lost_start().
CountedNumbering number_pictures(const DecodeRecord& record, std::size_t entry,
                                 const std::optional<LostStart>& lost, TimeRules rules);

}  // namespace reelfeed
