#pragma once
#include "io/byte_source.hpp"
#include "media/container_walk.hpp"

namespace reelfeed {

/// Frames are lost where the chain of FLV tags breaks, or where a tag with a picture gave no
/// packet.
class FlvWalk final : public ContainerWalk {
 public:
  explicit FlvWalk(const ByteSource& file);

  bool loses_frames_before(std::int64_t position) override;
  std::optional<std::string> finish() override;

 private:
  struct Tag {
    int type = 0;
    std::int64_t end = 0;  ///< Of its data, before the four bytes that repeat its size.
    int codec = -1;        ///< Of its picture, if it has one.
  };

  Tag read_tag(std::int64_t at) const;
  bool walk_to(std::int64_t target);

  const ByteSource& file_;
  std::int64_t at_ = 0;
  int codec_ = -1;  ///< Tags of another codec make another stream.
  std::int64_t media_end_ = 0;
};

}  // namespace reelfeed
