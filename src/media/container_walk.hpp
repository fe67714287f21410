// The demuxers of Matroska, FLV, AVI and MPEG program streams silently skip damage, and take the
// end of a truncated file for the end of the video. These classes follow the container's own
// structure to find out what was missed. Any file is safe to pass.
#pragma once
#include <fmt/core.h>

#include <optional>
#include <string>

namespace reelfeed {

class ContainerWalk {
 public:
  ContainerWalk() = default;
  ContainerWalk(const ContainerWalk&) = delete;
  ContainerWalk& operator=(const ContainerWalk&) = delete;
  virtual ~ContainerWalk() = default;

  /// Goes on to the demuxer's next video packet, at this position or -1 if that is unknown.
  /// Returns whether frames are lost on the way.
  virtual bool loses_frames_before(std::int64_t position) = 0;
  /// Goes on from the last packet to the end of the file. Returns why frames are lost, if any are.
  virtual std::optional<std::string> finish() = 0;

 protected:
  static std::string cut_short(std::int64_t size, std::int64_t stated) {
    return fmt::format("the file is cut short: it has {} bytes of {}", size, stated);
  }
  static std::string damaged_after(std::int64_t position) {
    return fmt::format("damaged after byte {} (frames are lost)", position);
  }
};

}  // namespace reelfeed
