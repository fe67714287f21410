#pragma once
#include "core/pulse.hpp"
#include "io/staged_file.hpp"
#include "sink/video_encoder.hpp"

namespace reelfeed {

/// Encodes frames into a segment file.
class SegmentWriter {
 public:
  /// `file` and `pulse` must outlive the writer.
  SegmentWriter(const VideoSettings& settings, std::int64_t frames, int threads, StagedFile& file,
                Pulse& pulse)
      : encoder_(settings, frames, threads), file_(file), pulse_(pulse) {}

  void put(const Frame& frame) { encode(&frame); }
  /// Drains the encoder, and commits the file once it is on the disk.
  void finish();

 private:
  void encode(const Frame* frame);

  VideoEncoder encoder_;
  StagedFile& file_;
  Pulse& pulse_;
  bool has_header_ = false;
};

}  // namespace reelfeed
