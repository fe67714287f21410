#pragma once
#include "core/frame.hpp"
#include "gpu/memory.hpp"
#include "gpu/nvjpeg.hpp"

namespace reelfeed {

/// Baseline JPEG with nvJPEG. Only the compressed bytes come to the host.
class NvjpegEncoder {
 public:
  explicit NvjpegEncoder(gpu::CudaStream& stream);

  /// Takes a device frame of YUV 4:2:0 in JFIF's colour. The result is valid until the next call.
  Bytes encode(const Frame& frame, int quality);

 private:
  const gpu::Nvjpeg& api_ = gpu::nvjpeg();
  nvjpegHandle_t handle_ = gpu::nvjpeg_handle();
  gpu::CudaStream& stream_;
  gpu::NvjpegObject<nvjpegEncoderState> state_;
  gpu::NvjpegObject<nvjpegEncoderParams> params_;
  gpu::PinnedBuffer result_;
  int quality_ = 0;
};

}  // namespace reelfeed
