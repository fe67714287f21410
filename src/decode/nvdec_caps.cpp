#include "decode/nvdec_caps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "core/arithmetic.hpp"
#include "gpu/device.hpp"
#include "gpu/green_context.hpp"

namespace reelfeed {
namespace {

struct Codec {
  std::string_view name;
  cudaVideoCodec id;
};

constexpr std::array<Codec, 5> kCodecs{{{"h264", cudaVideoCodec_H264},
                                        {"hevc", cudaVideoCodec_HEVC},
                                        {"vp8", cudaVideoCodec_VP8},
                                        {"vp9", cudaVideoCodec_VP9},
                                        {"av1", cudaVideoCodec_AV1}}};

CUVIDDECODECAPS caps_of(const NvdecKind& kind) {
  static std::mutex mutex;
  static std::map<std::pair<int, NvdecKind>, CUVIDDECODECAPS> known;
  const std::pair key(gpu::current_device(), kind);
  const std::lock_guard lock(mutex);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  CUVIDDECODECAPS caps{};
  caps.eCodecType = kind.codec;
  caps.eChromaFormat = kind.chroma;
  caps.nBitDepthMinus8 = kind.depth - 8;
  const gpu::GreenContextScope scope;
  if (gpu::cuvid().get_caps(&caps) != CUDA_SUCCESS ||
      !(caps.nOutputFormatMask >> kind.surface_format() & 1)) {
    caps.bIsSupported = 0;
  }
  return known[key] = caps;
}

const char* chroma_name(const NvdecKind& kind) {
  return kind.chroma == cudaVideoChromaFormat_444 ? "4:4:4" : "4:2:0";
}

}  // namespace

cudaVideoSurfaceFormat NvdecKind::surface_format() const {
  if (chroma == cudaVideoChromaFormat_444) {
    return depth > 8 ? cudaVideoSurfaceFormat_YUV444_16Bit : cudaVideoSurfaceFormat_YUV444;
  }
  return depth > 8 ? cudaVideoSurfaceFormat_P016 : cudaVideoSurfaceFormat_NV12;
}

std::optional<NvdecKind> nvdec_kind(const Stream& stream) {
  const FrameFormat& format = stream.format;
  const auto* codec = std::ranges::find(kCodecs, stream.codec, &Codec::name);
  if (codec == kCodecs.end() || format.model != Model::yuv ||
      format.chroma_shift_x != format.chroma_shift_y) {
    return std::nullopt;
  }
  return NvdecKind{
      codec->id, format.chroma_shift_x > 0 ? cudaVideoChromaFormat_420 : cudaVideoChromaFormat_444,
      format.depth};
}

std::optional<std::string> nvdec_refusal(const Stream& stream) {
  if (std::ranges::count(kCodecs, stream.codec, &Codec::name) == 0) {
    return fmt::format("reelfeed decodes {} on the CPU only", stream.codec);
  }
  const auto kind = nvdec_kind(stream);
  if (!kind) return "NVDEC is used for YUV 4:2:0 and 4:4:4 only";
  if (stream.counted) return "its packets do not tell which frames they give";
  if (!stream.uniform) return "its colour, sample format or cropping may change part way";
  if (stream.corner.width % 2 != 0 || stream.corner.height % 2 != 0) {
    return "it is cropped by an odd amount at the left or top";
  }
  const CUVIDDECODECAPS caps = caps_of(*kind);
  if (!caps.bIsSupported) {
    return fmt::format("this GPU does not decode {}-bit {} {}", kind->depth, chroma_name(*kind),
                       stream.codec);
  }
  const auto [width, height] = stream.format.size;
  if (width < caps.nMinWidth || height < caps.nMinHeight) {
    return fmt::format("{}x{} is under this GPU's {} limit of {}x{}", width, height, stream.codec,
                       caps.nMinWidth, caps.nMinHeight);
  }
  if (width > std::int64_t{caps.nMaxWidth} || height > std::int64_t{caps.nMaxHeight} ||
      divide_up(width, 16) * divide_up(height, 16) > std::int64_t{caps.nMaxMBCount}) {
    return fmt::format("{}x{} is over this GPU's {} limit of {}x{}", width, height, stream.codec,
                       caps.nMaxWidth, caps.nMaxHeight);
  }
  if (width % 2 != 0 || height % 2 != 0) return "NVDEC would rescale a frame of odd size";
  return std::nullopt;
}

int nvdec_engines() {
  const CUVIDDECODECAPS caps = caps_of({cudaVideoCodec_H264, cudaVideoChromaFormat_420, 8});
  return caps.bIsSupported ? std::max<int>(caps.nNumNVDECs, 1) : 0;
}

std::vector<CodecSupport> nvdec_codecs() {
  std::vector<CodecSupport> codecs;
  for (const Codec& codec : kCodecs) {
    for (const auto chroma : {cudaVideoChromaFormat_420, cudaVideoChromaFormat_444}) {
      for (const int depth : {8, 10, 12}) {
        const NvdecKind kind{codec.id, chroma, depth};
        const CUVIDDECODECAPS caps = caps_of(kind);
        if (!caps.bIsSupported) continue;
        codecs.push_back({std::string(codec.name), chroma_name(kind), depth, caps.nMinWidth,
                          caps.nMinHeight, static_cast<int>(caps.nMaxWidth),
                          static_cast<int>(caps.nMaxHeight)});
      }
    }
  }
  return codecs;
}

}  // namespace reelfeed
