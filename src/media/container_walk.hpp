// The demuxers of Matroska, FLV, AVI, ASF, Ogg and MPEG program streams silently skip damage, and
// take the end of a truncated file for the end of the video. These classes follow the container's
// own structure to find out what was missed. Any file is safe to pass.
#pragma once
#include <fmt/core.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "io/byte_source.hpp"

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
  /// How many of the latest packets a loss may have damaged, if more than those that it precedes.
  virtual int suspects() const { return 0; }
  /// Whether the frames after a loss can be numbered. If not, the video ends there.
  virtual bool has_times() const { return true; }

 protected:
  /// The position of the next `mark` from `from` on, or the file's size.
  static std::int64_t find(const ByteSource& file, std::int64_t from, std::string_view mark) {
    std::array<std::uint8_t, 4096> bytes{};
    for (; from < file.size(); from += std::ssize(bytes) - std::ssize(mark)) {
      const std::string_view text(reinterpret_cast<const char*>(bytes.data()),
                                  file.read_some(from, bytes));
      if (const std::size_t at = text.find(mark); at != std::string_view::npos)
        return from + static_cast<std::int64_t>(at);
    }
    return file.size();
  }
  static std::string cut_short(std::int64_t size, std::int64_t stated) {
    return fmt::format("the file is cut short: it has {} bytes of {}", size, stated);
  }
  static std::string damaged_after(std::int64_t position) {
    return fmt::format("damaged after byte {} (frames are lost)", position);
  }
};

}  // namespace reelfeed
