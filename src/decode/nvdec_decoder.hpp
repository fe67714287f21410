#pragma once
#include "decode/decoder.hpp"
#include "gpu/cuda_stream.hpp"

namespace reelfeed {

/// Decodes on NVDEC, with a pooled session for each span. It takes the streams that
/// nvdec_refusal() does not refuse. Frames are ready for work that is queued on `stream`.
class NvdecDecoder final : public Decoder {
 public:
  explicit NvdecDecoder(gpu::CudaStream& stream) : stream_(stream) {}
  void decode(const Span& span, CancelToken& cancel, const FrameHandler& on_frame) override;

 private:
  gpu::CudaStream& stream_;
};

}  // namespace reelfeed
