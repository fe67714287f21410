#pragma once
#include "io/byte_source.hpp"
#include "media/container_walk.hpp"

namespace reelfeed {

/// What the headers of an AVI file say of its length, if the file is shorter than that.
struct CutAvi {
  std::int64_t stated_size = 0;
  std::int64_t chunks_start = 0;
  /// Where the last chunk of any stream ends. Only indexes follow it.
  std::int64_t chunks_end = 0;
};

/// Nothing for a file that is whole, does not say, or is no AVI.
std::optional<CutAvi> find_avi_cut(const ByteSource& file);

/// For a truncated AVI, which has no index to check the packets against. Frames are lost where the
/// chain of chunks breaks, or ends early.
class AviWalk final : public ContainerWalk {
 public:
  AviWalk(const ByteSource& file, CutAvi cut) : file_(file), cut_(cut), at_(cut.chunks_start) {}

  bool loses_frames_before(std::int64_t position) override;
  std::optional<std::string> finish() override;
  bool has_times() const override { return false; }

 private:
  bool breaks_before(std::int64_t target);

  const ByteSource& file_;
  CutAvi cut_;
  std::int64_t at_;
};

}  // namespace reelfeed
