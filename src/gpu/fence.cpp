#include "gpu/fence.hpp"

#include "gpu/check.hpp"
#include "gpu/driver.hpp"
#include "gpu/memory.hpp"

namespace reelfeed::gpu {

Fence::Fence() {
  static auto* const current = driver_function<CUresult(CUcontext*)>("cuCtxGetCurrent");
  static auto* const mark = driver_function<CUresult(CUcontext, CUevent)>("cuCtxRecordEvent");
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming),
        "creating an event");
  event_.reset(event);
  CUcontext context = nullptr;
  if (!mark || current(&context) != CUDA_SUCCESS || mark(context, event) != CUDA_SUCCESS) {
    event_.reset();
  }
}

bool Fence::passed() const {
  if (!event_) return wait_for_device(), true;
  const cudaError_t status = cudaEventQuery(event_.get());
  if (status != cudaErrorNotReady) check(status, "waiting for queued work");
  return status == cudaSuccess;
}

void Fence::wait() const {
  if (!event_) return wait_for_device();
  check(cudaEventSynchronize(event_.get()), "waiting for queued work");
}

void Fence::Destroy::operator()(CUevent_st* event) const { cudaEventDestroy(event); }

void wait_for_device() {
  // Freeing memory waits as cudaDeviceSynchronize does, but leaves a capture alone.
  if (!DeviceBuffer().try_reserve(1)) PinnedBuffer().reserve(1);
}

}  // namespace reelfeed::gpu
