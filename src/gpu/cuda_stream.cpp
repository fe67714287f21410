#include "gpu/cuda_stream.hpp"

#include "gpu/check.hpp"

namespace reelfeed::gpu {

CudaStream::CudaStream() {
  cudaStream_t stream = nullptr;
  // The highest priority: our kernels are short, and NVDEC idles while one queues behind a model's.
  int first = 0;
  check(cudaDeviceGetStreamPriorityRange(nullptr, &first), "creating a stream");
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, first), "creating a stream");
  stream_.reset(stream);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming),
        "creating an event");
  done_.reset(event);
}

void CudaStream::wait() {
  check(cudaEventRecord(done_.get(), get()), "recording an event");
  check(cudaEventSynchronize(done_.get()), "waiting for a stream");
}

void CudaStream::drain() noexcept {
  if (cudaEventRecord(done_.get(), get()) == cudaSuccess) cudaEventSynchronize(done_.get());
}

void CudaStream::Destroy::operator()(CUstream_st* stream) const { cudaStreamDestroy(stream); }
void CudaStream::Destroy::operator()(CUevent_st* event) const { cudaEventDestroy(event); }

}  // namespace reelfeed::gpu
