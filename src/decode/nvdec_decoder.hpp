#pragma once
#include "decode/decoder.hpp"
#include "gpu/stream.hpp"

namespace reelfeed {

/// Decodes on NVDEC, with a pooled session for each span. It takes the streams that
/// nvdec_refusal() does not refuse. Frames are ready for work that is queued on `stream`.
class NvdecDecoder final : public Decoder {
 public:
  explicit NvdecDecoder(gpu::Stream& stream) : stream_(stream) {}
  void decode(const Span& span, Pulse& pulse, const FrameHandler& on_frame) override;

 private:
  gpu::Stream& stream_;
};

}  // namespace reelfeed
