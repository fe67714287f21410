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
  /// Call it at the end of the file, for a loss in the last picture.
  std::optional<Loss> finish() const;
  /// Loss::suspects, if the stream ended here.
  int suspects() const { return since_flag_ + 1; }

 private:
  /// The strongest sign of a loss in a run of transport packets.
  enum class Break {
    none,
    possible,  ///< Bytes are missing or overwritten, or another PES packet with a PTS starts.
    certain,   ///< In the first packet's PID, the continuity counter skips or a PES header is bad.
  };

  bool skips_index_entry(const AVPacket& packet);
  int follow_transport(const AVPacket& packet);
  double time_step(const AVPacket& packet);
  bool skips_temporal_reference(const AVPacket& packet);
  Break find_break(std::int64_t first, std::int64_t last) const;
  bool begins_recording(std::int64_t before, std::int64_t position) const;

  const ByteSource& file_;
  AVStream& video_;
  bool avi_;
  bool transport_;
  int since_flag_ = -1;  ///< Packets since one that was flagged as corrupt, or -1.
  bool key_since_flag_ = false;
  std::int64_t last_time_ = AV_NOPTS_VALUE;
  std::int64_t last_position_ = -1;
  double last_step_ = 0;
  std::int64_t packets_ = 0;
  Break first_break_ = Break::none;  ///< Between the first two packets.
  /// The last packets that followed a gap in the times, and in MPEG-2's temporal references.
  std::int64_t after_pause_ = -2;
  std::int64_t after_skip_ = -2;
  int last_shown_ = -1;      ///< The temporal reference of the last picture that a decoder outputs,
  int last_reference_ = -1;  ///< and that of the one that it holds back, or -1 for none.
  bool holds_key_ = false;
  int entry_ = 0;
  bool follows_index_ = false;
};

}  // namespace reelfeed
