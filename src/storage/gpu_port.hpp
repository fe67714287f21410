// What the reader asks of a GPU. Failures throw DeviceError, as does any use in a build without
// CUDA.
#pragma once
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace reelfeed {

/// Copies from pinned buffers to one GPU, for any thread.
class GpuPort {
 public:
  virtual ~GpuPort() = default;  ///< Waits for the copies, then unpins.

  virtual void pin(std::span<std::uint8_t> memory) = 0;
  /// Queues a copy from memory that was pinned here. The port's own thread calls `done` afterwards.
  virtual void copy(std::span<const std::uint8_t> from, std::uint8_t* to,
                    std::function<void(std::exception_ptr)> done) = 0;
  /// Of the port's thread.
  virtual double cpu_seconds() = 0;
};

/// Throws, with the remedy, unless this process can use that GPU.
void require_gpu(int gpu);
std::unique_ptr<GpuPort> open_gpu_port(int gpu);

/// A file that cuFile reads into GPU memory.
class GpuFile {
 public:
  virtual ~GpuFile() = default;

  /// Returns the number of bytes read, or a negative errno.
  virtual std::int64_t read(std::int64_t offset, std::span<std::uint8_t> out, int gpu) const = 0;
  /// Does a trial read. Returns an empty string if it provably bypassed host memory, and otherwise
  /// the reason.
  virtual std::string why_not_direct(std::int64_t offset, std::span<std::uint8_t> out,
                                     int gpu) const = 0;
};

/// `fd` must outlive the result.
std::unique_ptr<GpuFile> open_gpu_file(int fd);

}  // namespace reelfeed
