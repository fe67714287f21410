#include <fmt/core.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "gpu/cufile.hpp"
#include "gpu/device.hpp"
#include "gpu/uploader.hpp"
#include "reelfeed/error.hpp"
#include "storage/gpu_port.hpp"
#include "storage/quiet_thread.hpp"

namespace reelfeed {
namespace {

/// The reading threads queue the copies, so that the copy engine never waits for the port's thread.
/// A thread that finds no other one queuing does so for all: contending for CUDA's lock would put
/// each to sleep for longer than a copy takes.
class CudaPort : public GpuPort {
 public:
  explicit CudaPort(int gpu) : uploader_(gpu) {}
  ~CudaPort() override {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    queued_.notify_one();
    thread_.join();
  }

  void pin(std::span<std::uint8_t> memory) override { uploader_.pin(memory); }

  void copy(std::span<const std::uint8_t> from, std::uint8_t* to,
            std::function<void(std::exception_ptr)> done) override {
    std::unique_lock lock(mutex_);
    next_.copies.push_back({from, to});
    next_.done.push_back(std::move(done));
    if (std::exchange(queuing_, true)) return;
    while (!next_.copies.empty()) {
      Batch batch = std::exchange(next_, {});
      lock.unlock();
      batch.attempt([&] { batch.ticket = uploader_.copy(batch.copies); });
      lock.lock();
      batches_.push_back(std::move(batch));
      lock.unlock();
      queued_.notify_one();
      lock.lock();
    }
    queuing_ = false;
  }

  double cpu_seconds() override { return cpu_seconds_of(thread_); }

 private:
  struct Batch {
    template <typename Step>
    void attempt(Step step) {
      try {
        if (!error) step();
      } catch (const std::exception&) {
        error = std::current_exception();
      }
    }

    std::vector<gpu::Uploader::Copy> copies;
    std::vector<std::function<void(std::exception_ptr)>> done;
    gpu::Uploader::Ticket ticket;
    std::exception_ptr error;
  };

  void report_copies() {
    for (;;) {
      std::unique_lock lock(mutex_);
      queued_.wait(lock, [&] { return closing_ || !batches_.empty(); });
      if (batches_.empty()) return;
      Batch batch = std::move(batches_.front());
      batches_.pop_front();
      lock.unlock();
      batch.attempt([&] { uploader_.wait(std::move(batch.ticket)); });
      for (const auto& done : batch.done) done(batch.error);
    }
  }

  gpu::Uploader uploader_;
  std::mutex mutex_;
  std::condition_variable queued_;
  Batch next_;
  bool queuing_ = false;
  std::deque<Batch> batches_;
  bool closing_ = false;
  std::thread thread_ = quiet_thread("reelfeed-upload", [this] { report_copies(); });
};

class CudaFile : public GpuFile {
 public:
  explicit CudaFile(int fd) : file_(fd) {}

  std::int64_t read(std::int64_t offset, std::span<std::uint8_t> out, int gpu) const override {
    const gpu::DeviceScope scope(gpu);
    return file_.read(offset, out);
  }

  std::string why_not_direct(std::int64_t offset, std::span<std::uint8_t> out,
                             int gpu) const override {
    const gpu::DeviceScope scope(gpu);
    return file_.why_not_direct(offset, out);
  }

 private:
  gpu::CuFile file_;
};

}  // namespace

void require_gpu(int gpu) {
  if (const int count = gpu::device_count(); gpu >= count) {
    throw DeviceError(fmt::format("there is no cuda:{}; the last GPU is cuda:{}", gpu, count - 1));
  }
  const gpu::DeviceScope scope(gpu);
}

std::unique_ptr<GpuPort> open_gpu_port(int gpu) { return std::make_unique<CudaPort>(gpu); }

std::unique_ptr<GpuFile> open_gpu_file(int fd) { return std::make_unique<CudaFile>(fd); }

}  // namespace reelfeed
