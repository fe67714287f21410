// The device-specific memory operations that tensors need.
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>

namespace reelfeed {

/// One allocation, on the host or a GPU. Any thread may use it, whichever GPU is current there.
class Block {
 public:
  Block() = default;
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  virtual ~Block() = default;

  virtual std::uint8_t* data() const = 0;
  /// Call when its user has released it. GPU work that they queued may still read it.
  virtual void retire() noexcept {}
  /// Whether an event has been recorded after that work; see CallerScope. Records one now, if that
  /// is allowed.
  virtual bool is_marked() { return true; }
  /// Whether that work is done. Without an event, this waits for the whole device.
  virtual bool is_work_done() { return true; }
};

/// Records an event after the work that may still read each GPU's retired blocks, if that is
/// allowed.
void mark_retired_blocks() noexcept;

// These throw DeviceError in a build without CUDA.

/// Null if the GPU has no room.
std::unique_ptr<Block> allocate_on_gpu(int device, std::size_t bytes);
std::size_t free_bytes_on_gpu(int device);
/// Sleeps until all that this process has queued on the GPU is done.
void wait_for_gpu(int device);
/// These return when the bytes are written.
void zero_on_gpu(int device, std::uint8_t* data, std::size_t bytes);
void copy_within_gpu(int device, const std::uint8_t* from, std::uint8_t* to, std::size_t bytes);
void copy_from_gpu(int device, const std::uint8_t* from, std::uint8_t* to, std::size_t bytes);

}  // namespace reelfeed
