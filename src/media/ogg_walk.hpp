#pragma once
#include <cstdint>
#include <vector>

#include "io/byte_source.hpp"
#include "media/container_walk.hpp"

namespace reelfeed {

/// Frames are lost where the numbers of the video's pages skip one. A page whose checksum is wrong
/// does not count, as libavformat drops it.
class OggWalk final : public ContainerWalk {
 public:
  /// `stream` counts the file's streams in the order of their first pages.
  OggWalk(const ByteSource& file, int stream) : file_(file), streams_before_(stream) {}

  bool loses_frames_before(std::int64_t position) override;
  std::optional<std::string> finish() override;
  /// The packet before may have been joined to the end of another.
  int suspects() const override { return 2; }

 private:
  void step();
  bool read_page();

  const ByteSource& file_;
  int streams_before_;
  std::int64_t at_ = 0;
  std::vector<std::uint8_t> page_;
  std::optional<std::uint32_t> serial_;  ///< Of the video.
  std::uint32_t next_number_ = 0;
  std::int64_t last_page_ = 0;  ///< Where the video's latest page is.
  bool has_pictures_ = false;   ///< A page of the video has had a time, which headers lack.
  bool ended_ = false;
  bool broken_ = false;  ///< Since that page, some bytes were no valid page.
  bool lost_ = false;
  /// The video's page after the latest loss. A page states only the time of its end, so the times
  /// of the packets in this one are wrong.
  std::int64_t after_loss_ = -1;
};

}  // namespace reelfeed
