#pragma once
#include "io/byte_source.hpp"
#include "media/container_walk.hpp"

namespace reelfeed {

/// In an MPEG program stream, frames are lost where a PES packet of video has a destroyed header,
/// or where the video goes on after a hole as large as a pack. Other bytes between packets do no
/// harm: Video CDs have them, and so do files that were joined.
class ProgramWalk final : public ContainerWalk {
 public:
  explicit ProgramWalk(const ByteSource& file) : file_(file) {}

  bool loses_frames_before(std::int64_t position) override;
  std::optional<std::string> finish() override;

  /// How many pictures of MPEG-1 or MPEG-2 begin in the packets that were lost so far.
  std::int64_t lost_pictures() const { return lost_pictures_; }

 private:
  /// What lies between two start codes of the program stream.
  struct Gap {
    bool has_video = false;
    std::int64_t pictures = 0;
  };

  bool step();
  Gap resynchronise();
  bool begins_sequence() const;

  const ByteSource& file_;
  std::int64_t at_ = 0;
  bool in_chain_ = false;  ///< Each unit since a pack header began where the last one ended.
  bool after_pack_ =
      false;  ///< The last unit was a pack or system header, so a packet must follow.
  bool is_mpeg1_ = false;
  bool has_video_ = false;
  bool after_hole_ = false;  ///< One lies between the last packet of video and the next.
  std::int64_t lost_pictures_ = 0;
};

}  // namespace reelfeed
