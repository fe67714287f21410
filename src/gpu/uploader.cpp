#include "gpu/uploader.hpp"

#include <functional>
#include <thread>

#include "gpu/check.hpp"
#include "gpu/device.hpp"

namespace reelfeed::gpu {

Uploader::Mark::Mark() {
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
}

Uploader::Mark::~Mark() { cudaEventDestroy(event); }

Uploader::Uploader(int ordinal) : ordinal_(ordinal) {
  const DeviceScope scope(ordinal_);
  // One stream's copy fills the gap that the other leaves around its event.
  streams_.resize(2);
}

Uploader::~Uploader() {
  const CaptureScope scope;
  for (const auto memory : pinned_) cudaHostUnregister(memory.data());
}

void Uploader::pin(std::span<std::uint8_t> memory) {
  const DeviceScope scope(ordinal_);
  check(cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterDefault), "pinning memory");
  const std::lock_guard lock(mutex_);
  pinned_.push_back(memory);
}

Uploader::Ticket Uploader::copy(std::span<const Copy> copies) {
  const DeviceScope scope(ordinal_);
  Ticket ticket = marks_.take([] { return std::make_unique<Mark>(); });
  cudaStream_t stream = streams_[turn_++ % streams_.size()].get();
  try {
    for (const auto& [from, to] : copies) {
      if (!is_pinned(from)) throw DeviceError("the source of a copy is not pinned");
      check(cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyHostToDevice, stream),
            "copying to the GPU");
    }
    check(cudaEventRecord(ticket->event, stream), "recording an event");
  } catch (const DeviceError&) {
    cudaStreamSynchronize(stream);  // The caller will let go of the memory.
    throw;
  }
  return ticket;
}

void Uploader::wait(Ticket ticket) const {
  const DeviceScope scope(ordinal_);
  // A blocking event costs an interrupt for each copy, which is a tenth of the bandwidth.
  cudaError_t status = cudaSuccess;
  while ((status = cudaEventQuery(ticket->event)) == cudaErrorNotReady) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  check(status, "copying to the GPU");
}

bool Uploader::is_pinned(std::span<const std::uint8_t> bytes) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(pinned_, [&](std::span<const std::uint8_t> memory) {
    return !std::less()(bytes.data(), memory.data()) &&
           !std::less()(memory.data() + memory.size(), bytes.data() + bytes.size());
  });
}

}  // namespace reelfeed::gpu
