#include "gpu/memory.hpp"

#include "gpu/check.hpp"
#include "gpu/device.hpp"

namespace reelfeed::gpu {

template <Place kPlace>
constexpr const char* kAllocating =
    kPlace == Place::device ? "allocating GPU memory" : "allocating pinned memory";

template <Place kPlace>
void Buffer<kPlace>::reserve(std::size_t bytes) {
  if (!try_reserve(bytes)) check(cudaErrorMemoryAllocation, kAllocating<kPlace>);
}

template <Place kPlace>
bool Buffer<kPlace>::try_reserve(std::size_t bytes) {
  if (bytes <= capacity_) return true;
  data_.reset();
  capacity_ = 0;
  void* data = nullptr;
  const cudaError_t status =
      kPlace == Place::device ? cudaMalloc(&data, bytes) : cudaMallocHost(&data, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return false;
  }
  check(status, kAllocating<kPlace>);
  data_.reset(static_cast<std::uint8_t*>(data));
  capacity_ = bytes;
  return true;
}

template <Place kPlace>
void Buffer<kPlace>::Free::operator()(std::uint8_t* data) const {
  const CaptureScope scope;  // Any thread may free a buffer, even during a graph capture.
  kPlace == Place::device ? cudaFree(data) : cudaFreeHost(data);
}

template class Buffer<Place::device>;
template class Buffer<Place::pinned>;

void copy(const PinnedBuffer& from, DeviceBuffer& to, std::size_t bytes, const CudaStream& stream,
          std::size_t offset) {
  check(cudaMemcpyAsync(to.data() + offset, from.data() + offset, bytes, cudaMemcpyHostToDevice,
                        stream.get()),
        "copying to the GPU");
}

void copy(const DeviceBuffer& from, PinnedBuffer& to, std::size_t bytes, const CudaStream& stream) {
  copy_from_device(from.data(), to, bytes, stream);
}

void copy_on_device(const std::uint8_t* from, std::uint8_t* to, std::size_t bytes,
                    const CudaStream& stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream.get()),
        "copying on the GPU");
}

void zero_on_device(std::uint8_t* data, std::size_t bytes, const CudaStream& stream) {
  check(cudaMemsetAsync(data, 0, bytes, stream.get()), "clearing GPU memory");
}

void copy_from_device(const std::uint8_t* from, PinnedBuffer& to, std::size_t bytes,
                      const CudaStream& stream) {
  check(cudaMemcpyAsync(to.data(), from, bytes, cudaMemcpyDeviceToHost, stream.get()),
        "copying from the GPU");
}

}  // namespace reelfeed::gpu
