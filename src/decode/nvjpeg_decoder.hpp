#pragma once
#include <optional>

#include "decode/decoder.hpp"
#include "gpu/memory.hpp"
#include "gpu/nvjpeg.hpp"

namespace reelfeed {

/// Decodes image sequences with nvJPEG. Images that it does not support, or reports errors in, are
/// decoded on the CPU and come as host frames. Frames are ready for work queued on `stream`.
class NvjpegDecoder final : public Decoder {
 public:
  explicit NvjpegDecoder(gpu::CudaStream& stream);
  void decode(const Span& span, CancelToken& cancel, const FrameHandler& on_frame) override;

 private:
  std::optional<Frame> decode_on_device(Bytes content);

  const gpu::Nvjpeg& api_ = gpu::nvjpeg();
  nvjpegHandle_t handle_ = gpu::nvjpeg_handle();
  gpu::CudaStream& stream_;
  gpu::NvjpegObject<nvjpegJpegDecoder> decoder_;
  gpu::NvjpegObject<nvjpegBufferPinned> pinned_;
  gpu::NvjpegObject<nvjpegBufferDevice> scratch_;
  gpu::NvjpegObject<nvjpegJpegState> state_;
  gpu::NvjpegObject<nvjpegJpegStream> parsed_;
  gpu::NvjpegObject<nvjpegDecodeParams> params_;
  gpu::PinnedBuffer coded_;
  gpu::DeviceBuffer pixels_;
  std::vector<std::uint8_t> content_;
};

}  // namespace reelfeed
