#pragma once
#include <cuda.h>

// With cuda.h first, these use its types.
#include <ffnvcodec/dynlink_nvcuvid.h>

#include <string>

namespace reelfeed::gpu {

/// NVDEC's entry points, from the driver's libnvcuvid.
struct Cuvid {
  tcuvidGetDecoderCaps* get_caps;
  tcuvidCreateDecoder* create_decoder;
  tcuvidReconfigureDecoder* reconfigure_decoder;
  tcuvidDestroyDecoder* destroy_decoder;
  tcuvidDecodePicture* decode_picture;
  tcuvidGetDecodeStatus* get_status;
  tcuvidMapVideoFrame64* map_frame;
  tcuvidUnmapVideoFrame64* unmap_frame;
  tcuvidCreateVideoParser* create_parser;
  tcuvidParseVideoData* parse;
  tcuvidDestroyVideoParser* destroy_parser;
};

/// Loads the library on first use. Throws DeviceError.
const Cuvid& cuvid();

std::string nvdec_failure(CUresult status, const char* doing);

}  // namespace reelfeed::gpu
