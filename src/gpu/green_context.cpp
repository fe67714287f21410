#include "gpu/green_context.hpp"

#include <map>
#include <mutex>

#include "gpu/device.hpp"
#include "gpu/driver.hpp"

namespace reelfeed::gpu {
namespace {

/// With all of the GPU's multiprocessors. Null if the driver cannot make one.
CUcontext make_green_context([[maybe_unused]] int ordinal) {
  CUcontext context = nullptr;
#if CUDA_VERSION >= 12040
#define REELFEED_CALL(name, ...)                        \
  (driver_function<decltype(name)>(#name) != nullptr && \
   driver_function<decltype(name)>(#name)(__VA_ARGS__) == CUDA_SUCCESS)
  CUdevice device = 0;
  CUdevResource multiprocessors{};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  const bool made =
      REELFEED_CALL(cuDeviceGet, &device, ordinal) &&
      REELFEED_CALL(cuDeviceGetDevResource, device, &multiprocessors, CU_DEV_RESOURCE_TYPE_SM) &&
      REELFEED_CALL(cuDevResourceGenerateDesc, &description, &multiprocessors, 1) &&
      REELFEED_CALL(cuGreenCtxCreate, &green, description, device, CU_GREEN_CTX_DEFAULT_STREAM) &&
      REELFEED_CALL(cuCtxFromGreenCtx, &context, green);
#undef REELFEED_CALL
  if (!made) return nullptr;
#endif
  return context;
}

CUcontext green_context(int ordinal) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<int, CUcontext>;  // They end with the process.
  const std::lock_guard lock(mutex);
  const auto [found, added] = contexts.try_emplace(ordinal);
  if (added) found->second = make_green_context(ordinal);
  return found->second;
}

}  // namespace

GreenContextScope::GreenContextScope() {
  static auto* const push = driver_function<CUresult(CUcontext)>("cuCtxPushCurrent_v2");
  CUcontext context = green_context(current_device());
  pushed_ = context && push(context) == CUDA_SUCCESS;
}

GreenContextScope::~GreenContextScope() {
  static auto* const pop = driver_function<CUresult(CUcontext*)>("cuCtxPopCurrent_v2");
  if (pushed_) pop(nullptr);
}

}  // namespace reelfeed::gpu
