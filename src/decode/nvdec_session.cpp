#include "decode/nvdec_session.hpp"

#include <atomic>
#include <map>

#include "core/arithmetic.hpp"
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

/// Reconfiguring a session holds up the others in the driver. That shows only with brief spans,
/// which have a few small pictures. For those, more sessions are kept than are used at once.
constexpr std::int64_t kMostSmallPixels = 1 << 19;
constexpr std::size_t kMostBriefSpanPackets = 40;
constexpr int kExtraSessionsPerEngine = 4;
/// So many take about as long as creating a session.
constexpr int kResizesPerExtraSession = 32;

struct ExtraSessions {
  int count = 0;
  /// For brief spans, less one for each other span. So a job that has few brief ones gets none.
  int resizes = 0;
};

/// Never destroyed: at exit, the driver may be gone before us, and it frees them faster.
struct SessionPools {
  std::mutex mutex;
  std::map<std::pair<int, NvdecKind>, Pool<NvdecSession>> by_kind;
  std::map<int, ExtraSessions> extra;  ///< By GPU.
};

}  // namespace

void NvdecSession::release_idle() {
  auto& pools = per_process<SessionPools>();
  const std::lock_guard lock(pools.mutex);
  for (auto& [key, pool] : pools.by_kind) {
    if (key.first == gpu::current_device()) pool.clear();
  }
  pools.extra.erase(gpu::current_device());
}

Pool<NvdecSession>::Loan NvdecSession::take(const Span& span) {
  const NvdecKind kind = nvdec_kind(*span.stream).value();
  const Size size = span.stream->format.size;
  const Size macroblocks{divide_up(size.width, 16), divide_up(size.height, 16)};
  const bool is_brief =
      size.area() <= kMostSmallPixels && span.packets.size() <= kMostBriefSpanPackets;
  auto& pools = per_process<SessionPools>();
  const std::lock_guard lock(pools.mutex);
  const int ordinal = gpu::current_device();
  Pool<NvdecSession>& pool = pools.by_kind[{ordinal, kind}];
  const auto make = [&] { return std::make_unique<NvdecSession>(kind); };
  const auto has_size = [&](const NvdecSession& idle) { return idle.macroblocks_ == macroblocks; };
  // Other spans keep to the first sessions, which are spread more evenly over the engines.
  // Then the smallest that is large enough is best, which leaves large ones for large frames.
  auto session = pool.take(make, [&](const NvdecSession& idle) {
    const bool suits =
        is_brief ? has_size(idle) && idle.most_.area() <= kMostSmallPixels : !idle.is_extra_;
    return std::tuple(idle.holds(size), suits, -idle.most_.area(),
                      -std::abs(idle.coded_.area() - size.area()));
  });
  ExtraSessions& extra = pools.extra[ordinal];
  if (!is_brief) {
    extra.resizes = std::max(extra.resizes - 1, 0);
  } else if (session->decoder_ && !has_size(*session) &&
             ++extra.resizes == kResizesPerExtraSession) {
    extra.resizes = 0;
    if (extra.count < kExtraSessionsPerEngine * nvdec_engines()) {
      ++extra.count;
      session = pool.add(make());
      session->is_extra_ = true;
    }
  }
  session->macroblocks_ = macroblocks;
  return session;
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
