#pragma once
#include <cstdint>
#include <vector>

#include "io/byte_source.hpp"
#include "media/container_walk.hpp"

namespace reelfeed {

/// ASF numbers a stream's frames, and splits them among data packets of one size. Frames are lost
/// where a part of one is missing, or where the numbers skip and the file is damaged or too short.
/// Editors leave numbers that skip, too.
class AsfWalk final : public ContainerWalk {
 public:
  /// `stream` is the file's own number for the video.
  AsfWalk(const ByteSource& file, int stream);

  bool loses_frames_before(std::int64_t position) override;
  std::optional<std::string> finish() override;

 private:
  void step();
  bool read_payloads(Bytes packet);
  void follow(std::uint32_t frame, std::uint32_t count, std::int64_t offset, std::int64_t length,
              std::int64_t size);

  const ByteSource& file_;
  std::uint32_t stream_;
  std::int64_t at_ = 0;
  std::int64_t end_ = 0;          ///< Of the data packets, or 0 if they cannot be followed.
  std::int64_t stated_end_ = 0;   ///< 0 if the writer did not know it.
  std::int64_t stated_size_ = 0;  ///< Of the file.
  std::vector<std::uint8_t> packet_;
  std::optional<std::uint32_t> frame_;  ///< The number of the latest, modulo 256.
  std::int64_t filled_ = 0;
  std::int64_t size_ = 0;
  bool broken_ = false;            ///< A packet since the video's latest payload is not valid.
  std::int64_t doubtful_end_ = 0;  ///< Of the packet that follows the latest loss.
  bool lost_ = false;
  bool has_lost_ = false;
};

}  // namespace reelfeed
