#pragma once
#include "decode/decoder.hpp"

namespace reelfeed {

/// Decodes video with libavcodec, and images with libjpeg-turbo or libavcodec. Its frames have
/// owners. More than one thread is worth it only when there are fewer spans than cores, and
/// H.264 never uses more.
class CpuDecoder final : public Decoder {
 public:
  explicit CpuDecoder(int threads = 1) : threads_(threads) {}
  void decode(const Span& span, Pulse& pulse, const FrameHandler& on_frame) override;

 private:
  int threads_;
};

}  // namespace reelfeed
