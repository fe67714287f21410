#include "decode/nvdec_session.hpp"

#include <atomic>
#include <map>

#include "core/per_process.hpp"
#include "gpu/device.hpp"
#include "gpu/green_context.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// Fills the fields that cuvid's structures for creating and reconfiguring have in common.
template <typename Info>
Info sized(Size coded, int surfaces) {
  Info info{};
  info.ulWidth = info.ulTargetWidth = coded.width;
  info.ulHeight = info.ulTargetHeight = coded.height;
  info.display_area.right = static_cast<short>(coded.width);
  info.display_area.bottom = static_cast<short>(coded.height);
  info.ulNumDecodeSurfaces = surfaces;
  return info;
}

/// Never destroyed: at exit, the driver may be gone before us, and it frees them faster.
struct SessionPools {
  std::mutex mutex;
  std::map<std::pair<int, NvdecKind>, Pool<NvdecSession>> by_kind;
};

}  // namespace

void NvdecSession::release_idle() {
  auto& pools = per_process<SessionPools>();
  const std::lock_guard lock(pools.mutex);
  for (auto& [key, pool] : pools.by_kind) {
    if (key.first == gpu::current_device()) pool.clear();
  }
}

Pool<NvdecSession>::Loan NvdecSession::take(const NvdecKind& kind, Size size) {
  auto& pools = per_process<SessionPools>();
  const std::lock_guard lock(pools.mutex);
  return pools.by_kind[{gpu::current_device(), kind}].take(
      [&] { return std::make_unique<NvdecSession>(kind); },
      // Prefer the smallest session that is large enough, which leaves large ones for large frames.
      [&](const NvdecSession& idle) {
        return std::tuple(idle.holds(size), -idle.most_.area(),
                          -std::abs(idle.coded_.area() - size.area()));
      });
}

SessionStartLock::SessionStartLock() {
  // The wait is limited: the lock only helps speed, and its holder may be blocked by a stalled
  // pipe.
  constexpr std::chrono::seconds kPatience{1};
  static std::shared_timed_mutex starts_mutex;
  static std::atomic<int> started{0};
  if (2 * started++ < nvdec_engines()) {
    together_ = std::shared_lock(starts_mutex, kPatience);
  } else {
    alone_ = std::unique_lock(starts_mutex, kPatience);
  }
}

void NvdecSession::prepare(Size coded, int surfaces) {
  const bool fits = decoder_ && holds(coded) && surfaces <= surfaces_;
  if (fits && coded == coded_) return;
  const gpu::GreenContextScope scope;
  if (fits) {
    auto info = sized<CUVIDRECONFIGUREDECODERINFO>(coded, surfaces_);
    if (gpu::cuvid().reconfigure_decoder(decoder_, &info) == CUDA_SUCCESS) {
      coded_ = coded;
      return;
    }
  }
  const Size most{std::max(coded.width, most_.width), std::max(coded.height, most_.height)};
  surfaces = std::max(surfaces, surfaces_);
  reset();
  auto info = sized<CUVIDDECODECREATEINFO>(coded, surfaces);
  info.CodecType = kind_.codec;
  info.ChromaFormat = kind_.chroma;
  info.bitDepthMinus8 = kind_.depth - 8;
  info.OutputFormat = kind_.surface_format();
  info.DeinterlaceMode = cudaVideoDeinterlaceMode_Weave;
  info.ulCreationFlags = cudaVideoCreate_PreferCUVID;
  info.ulNumOutputSurfaces = 1;
  info.ulMaxWidth = most.width;
  info.ulMaxHeight = most.height;
  CUvideodecoder made = nullptr;
  if (const CUresult status = gpu::cuvid().create_decoder(&made, &info); status != CUDA_SUCCESS) {
    throw DeviceError(gpu::nvdec_failure(status, "creating a session"));
  }
  decoder_ = made;
  coded_ = coded;
  most_ = most;
  surfaces_ = surfaces;
}

void NvdecSession::reset() {
  if (!decoder_) return;
  const gpu::GreenContextScope scope;
  gpu::cuvid().destroy_decoder(decoder_);
  decoder_ = nullptr;
  most_ = {};
  surfaces_ = 0;
}

}  // namespace reelfeed
