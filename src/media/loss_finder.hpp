#pragma once
#include <optional>

#include "io/byte_source.hpp"
#include "media/ffmpeg.hpp"

namespace reelfeed {

/// A place where the container lacks packets.
struct Loss {
  std::string cause;
  int suspects = 0;        ///< How many of the latest video packets may be damaged.
  bool ends_here = false;  ///< The very last of those is not damaged.
};

/// Watches the packets of one video stream for losses that its demuxer steps over.
class LossFinder {
 public:
  LossFinder(const ByteSource& file, AVStream& video, const std::string& container)
      : file_(file), video_(video), avi_(container == "avi"), transport_(container == "mpegts") {}

  std::optional<Loss> check(const AVPacket& packet);
  /// Loss::suspects, if the stream ended here.
  int suspects() const { return since_flag_ + 1; }

 private:
  bool skips_index_entry(const AVPacket& packet);
  bool skips_time(const AVPacket& packet);
  bool is_unbroken(std::int64_t first, std::int64_t last) const;
  bool begins_recording(const AVPacket& packet) const;

  const ByteSource& file_;
  AVStream& video_;
  bool avi_;
  bool transport_;
  int since_flag_ = -1;  ///< Packets since one that was flagged as corrupt, or -1.
  bool key_since_flag_ = false;
  std::int64_t last_time_ = AV_NOPTS_VALUE;
  std::int64_t last_position_ = -1;
  double last_step_ = 0;
  int entry_ = 0;
  bool follows_index_ = false;
};

}  // namespace reelfeed
