#pragma once
#include <memory>

#include "core/cancel_token.hpp"
#include "io/staged_file.hpp"
#include "sink/segment_file.hpp"
#include "sink/video_encoder.hpp"

namespace reelfeed {

/// Encodes frames into a segment file.
class SegmentWriter {
 public:
  /// `file` and `cancel` must outlive the writer. It waits if NVENC has no session to spare.
  SegmentWriter(const VideoSettings& settings, std::int64_t frames, int threads, StagedFile& file,
                CancelToken& cancel, std::optional<int> gpu = {});

  void put(const Frame& frame) { encode(&frame); }
  /// Drains the encoder, and commits the file once it is on the disk.
  void finish();

 private:
  void encode(const Frame* frame);

  std::shared_ptr<VideoEncoder> encoder_;
  SegmentFileWriter file_;
  CancelToken& cancel_;
  bool has_header_ = false;
};

}  // namespace reelfeed
