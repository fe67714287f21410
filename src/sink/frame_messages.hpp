// The closed captions and the HDR10+ metadata that lie inside a video stream's pictures. They are
// copied from packet to packet, so it does not matter which decoder and encoder are used.
#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/cancel_token.hpp"
#include "media/ffmpeg.hpp"
#include "sink/join.hpp"

namespace reelfeed {

class FrameMessages {
 public:
  /// Reads those of the plan's source that an output of this codec can hold. The plan must outlive
  /// it.
  FrameMessages(const JoinPlan& plan, AVCodecID codec, CancelToken& cancel);

  /// Adds to the packet of an output frame, which has start codes.
  void insert(std::int64_t frame, AVPacket& packet) const;
  /// What the output cannot hold.
  const std::vector<std::string>& losses() const { return losses_; }

 private:
  /// As ITU-T T.35 has it, from the country code on.
  using Message = std::vector<std::uint8_t>;

  void read(std::size_t gop, std::int64_t packets, CancelToken& cancel);

  const JoinPlan& plan_;
  AVCodecID codec_;
  std::multimap<std::int64_t, Message> captions_;  ///< By the source's frame, as is the next.
  std::map<std::int64_t, Message> hdr10_plus_;
  std::vector<std::string> losses_;
};

}  // namespace reelfeed
