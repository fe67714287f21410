#pragma once
#include <map>
#include <set>

#include "media/container_walk.hpp"
#include "media/header_tree.hpp"

namespace reelfeed {

/// Frames are lost where the elements (RFC 9559) do not add up, or where a block of the video track
/// gave no packet. What follows the last cluster, such as Cues and Tags, may be damaged or missing.
class MatroskaWalk final : public ContainerWalk {
 public:
  explicit MatroskaWalk(const ByteSource& file);

  bool loses_frames_before(std::int64_t position) override;
  std::optional<std::string> finish() override;

 private:
  static constexpr std::int64_t kUnknown = INT64_MAX;

  struct Element {
    std::uint64_t id = 0;
    HeaderTree::Part content;  ///< Its end may be unknown.
  };

  bool walk_to(std::int64_t target);
  std::optional<Element> read_element();
  bool step_in_segment(const Element& element);
  bool step_in_cluster(const Element& element, std::int64_t target);
  void resync(std::int64_t from);
  bool video_blocks_are_missing();
  std::uint64_t value_of(HeaderTree::Part parent, std::uint32_t id);
  int length_at(std::int64_t at);

  const ByteSource& file_;
  HeaderTree tree_;
  std::int64_t at_ = 0;
  std::int64_t segment_start_ = 0;
  std::int64_t segment_end_ = kUnknown;
  std::set<std::int64_t> listed_;         ///< Where the SeekHead puts elements other than clusters.
  std::int64_t clusters_end_ = kUnknown;  ///< As far as those and the segment's size tell.
  std::int64_t cluster_end_ = 0;          ///< 0 outside a cluster.
  std::int64_t group_end_ = 0;            ///< 0 outside a block group.
  bool in_header_ = true;
  std::set<std::uint64_t> tracks_;
  std::optional<std::uint64_t> video_track_;
  std::map<std::uint64_t, std::int64_t> blocks_;  ///< How many each track has had.
  std::int64_t packets_ = 0;                      ///< Those of one block count once.
  std::int64_t last_position_ = -1;
};

}  // namespace reelfeed
