// What the current GPU's NVDEC supports, as its driver tells. Without NVDEC these throw
// DeviceError.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "core/span.hpp"
#include "gpu/cuvid.hpp"
#include "reelfeed/system.hpp"

namespace reelfeed {

/// What a decoder session is made for. Only its size can be changed later.
struct NvdecKind {
  cudaVideoCodec codec;
  cudaVideoChromaFormat chroma;
  int depth;

  cudaVideoSurfaceFormat surface_format() const;
  auto operator<=>(const NvdecKind&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Nothing if reelfeed never gives such a stream to NVDEC.
std::optional<NvdecKind> nvdec_kind(const Stream& stream);

/// Why NVDEC cannot take this stream, or nothing if it can.
std::optional<std::string> nvdec_refusal(const Stream& stream);

int nvdec_engines();

std::vector<CodecSupport> nvdec_codecs();

}  // namespace reelfeed
