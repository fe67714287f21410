#include "gpu/cuvid.hpp"

#include <fmt/core.h>

#include "core/shared_library.hpp"

namespace reelfeed::gpu {

const Cuvid& cuvid() {
  static const Cuvid api = [] {
    const SharedLibrary library({"libnvcuvid.so.1"},
                                "install the driver's decode library (libnvidia-decode), or in a "
                                "container set NVIDIA_DRIVER_CAPABILITIES=compute,utility,video");
#define REELFEED_LOAD(name) library.get<t##name>(#name)
    return Cuvid{REELFEED_LOAD(cuvidGetDecoderCaps),     REELFEED_LOAD(cuvidCreateDecoder),
                 REELFEED_LOAD(cuvidReconfigureDecoder), REELFEED_LOAD(cuvidDestroyDecoder),
                 REELFEED_LOAD(cuvidDecodePicture),      REELFEED_LOAD(cuvidGetDecodeStatus),
                 REELFEED_LOAD(cuvidMapVideoFrame64),    REELFEED_LOAD(cuvidUnmapVideoFrame64),
                 REELFEED_LOAD(cuvidCreateVideoParser),  REELFEED_LOAD(cuvidParseVideoData),
                 REELFEED_LOAD(cuvidDestroyVideoParser)};
#undef REELFEED_LOAD
  }();
  return api;
}

std::string nvdec_failure(CUresult status, const char* doing) {
  return fmt::format("NVDEC failed while {}: {}", doing,
                     status == CUDA_ERROR_OUT_OF_MEMORY
                         ? "out of memory"
                         : fmt::format("error {}", static_cast<int>(status)));
}

}  // namespace reelfeed::gpu
