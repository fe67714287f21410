#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <optional>

#include "core/per_process.hpp"
#include "core/pool.hpp"
#include "gpu/device.hpp"
#include "gpu/fence.hpp"
#include "gpu/memory.hpp"
#include "reelfeed/error.hpp"
#include "tensor/block.hpp"
#include "tensor/caller_scope.hpp"

namespace reelfeed {
namespace {

/// The work that the program had queued on one GPU when some blocks were retired.
class QueuedWork {
 public:
  /// Returns the work that a block retired now has to wait for. It makes no CUDA call.
  static std::shared_ptr<QueuedWork> until_now(int device) {
    auto& open = per_process<Open>();
    const std::lock_guard lock(open.mutex);
    auto& work = open.by_device[device];
    if (!work) work = std::make_shared<QueuedWork>(device);
    return work;
  }

  static void mark_all() {
    auto& open = per_process<Open>();
    std::unique_lock lock(open.mutex);
    const auto all = open.by_device;
    lock.unlock();
    for (const auto& [device, work] : all) work->mark();
  }

  explicit QueuedWork(int device) : device_(device) {}

  bool mark() {
    return marked_ || done_ || CallerScope::if_not_capturing([&] {
             if (marked_) return;
             close();
             const gpu::DeviceScope scope(device_);
             fence_.emplace();
             marked_ = true;
           });
  }

  bool is_done() {
    if (done_) return true;
    const gpu::DeviceScope scope(device_);
    if (!mark() || !marked_) {
      wait();
    } else if (!fence_.value().passed()) {
      return false;
    }
    return done_ = true;
  }

  void wait() {
    const gpu::DeviceScope scope(device_);
    if (mark() && marked_) return fence_.value().wait();
    close();
    gpu::wait_for_device();
    done_ = true;
  }

 private:
  struct Open {
    std::mutex mutex;
    std::map<int, std::shared_ptr<QueuedWork>> by_device;  ///< Those that blocks may still join.
  };

  /// Lets no more blocks join, since those retired from now on may be read by later work.
  void close() {
    auto& open = per_process<Open>();
    const std::lock_guard lock(open.mutex);
    const auto found = open.by_device.find(device_);
    if (found != open.by_device.end() && found->second.get() == this) open.by_device.erase(found);
  }

  int device_;
  std::optional<gpu::Fence> fence_;
  std::atomic<bool> marked_{false};
  std::atomic<bool> done_{false};
};

class GpuBlock final : public Block {
 public:
  explicit GpuBlock(int device) : device_(device) {}

  bool allocate(std::size_t bytes) { return buffer_.try_reserve(bytes); }
  std::uint8_t* data() const override { return buffer_.data(); }
  void retire() noexcept override { readers_ = QueuedWork::until_now(device_); }
  bool is_marked() override { return readers_->mark(); }
  bool is_work_done() override { return readers_->is_done(); }

 private:
  int device_;
  std::shared_ptr<QueuedWork> readers_;
  gpu::DeviceBuffer buffer_;  ///< Freeing it waits for the GPU.
};

}  // namespace

void mark_retired_blocks() noexcept {
  try {
    QueuedWork::mark_all();
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): reusing a block will report it.
  }
}

std::unique_ptr<Block> allocate_on_gpu(int device, std::size_t bytes) {
  const gpu::DeviceScope scope(device);
  auto block = std::make_unique<GpuBlock>(device);
  if (!block->allocate(bytes)) return nullptr;
  return block;
}

std::size_t free_bytes_on_gpu(int device) {
  const gpu::DeviceScope scope(device);
  return gpu::free_memory_bytes();
}

void wait_for_gpu(int device) {
  const CallerScope inside(device);
  QueuedWork::until_now(device)->wait();
}

void zero_on_gpu(int device, std::uint8_t* data, std::size_t bytes) {
  const gpu::DeviceScope scope(device);
  gpu::CudaStream stream;
  gpu::zero_on_device(data, bytes, stream);
  stream.wait();
}

void copy_within_gpu(int device, const std::uint8_t* from, std::uint8_t* to, std::size_t bytes) {
  const gpu::DeviceScope scope(device);
  gpu::CudaStream stream;
  gpu::copy_on_device(from, to, bytes, stream);
  stream.wait();
}

void copy_from_gpu(int device, const std::uint8_t* from, std::uint8_t* to, std::size_t bytes) {
  constexpr std::size_t kPiece = 8 << 20;
  static auto& buffers = *new Pool<gpu::PinnedBuffer>;
  const gpu::DeviceScope scope(device);
  const auto staging = buffers.take([] { return std::make_unique<gpu::PinnedBuffer>(); });
  staging->reserve(kPiece);
  gpu::CudaStream stream;
  for (std::size_t done = 0; done < bytes; done += kPiece) {
    const std::size_t count = std::min(kPiece, bytes - done);
    gpu::copy_from_device(from + done, *staging, count, stream);
    stream.wait();
    std::memcpy(to + done, staging->data(), count);
  }
}

}  // namespace reelfeed
