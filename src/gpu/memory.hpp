// The only place where bytes cross between host and device. The copies take pinned buffers by
// type, so a copy from pageable memory, which would block the host, does not compile.
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>

#include "gpu/cuda_stream.hpp"

namespace reelfeed::gpu {

enum class Place { device, pinned };

/// Memory that only grows, so that a warm pipeline allocates nothing.
template <Place kPlace>
class Buffer {
 public:
  /// Growing drops the content, and must wait until no queued work uses it.
  void reserve(std::size_t bytes);
  /// The same, but returns false if there is no room.
  bool try_reserve(std::size_t bytes);
  std::uint8_t* data() const { return data_.get(); }
  std::size_t capacity() const { return capacity_; }

 private:
  struct Free {
    void operator()(std::uint8_t* data) const;
  };

  std::unique_ptr<std::uint8_t, Free> data_;
  std::size_t capacity_ = 0;
};

using DeviceBuffer = Buffer<Place::device>;
using PinnedBuffer = Buffer<Place::pinned>;

/// Queue a copy of the first `bytes`, or of those at `offset` in both buffers.
void copy(const PinnedBuffer& from, DeviceBuffer& to, std::size_t bytes, const CudaStream& stream,
          std::size_t offset = 0);
void copy(const DeviceBuffer& from, PinnedBuffer& to, std::size_t bytes, const CudaStream& stream);

void copy_on_device(const std::uint8_t* from, std::uint8_t* to, std::size_t bytes,
                    const CudaStream& stream);

void zero_on_device(std::uint8_t* data, std::size_t bytes, const CudaStream& stream);

/// Queues a copy of device memory that someone else owns, such as a decoder's surface.
void copy_from_device(const std::uint8_t* from, PinnedBuffer& to, std::size_t bytes,
                      const CudaStream& stream);

}  // namespace reelfeed::gpu
