#pragma once
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/pool.hpp"
#include "gpu/cuda_stream.hpp"

namespace reelfeed::gpu {

/// Pins host memory that someone else owns, and copies from it to one GPU. Any thread may use it.
class Uploader {
 public:
  struct Copy {
    std::span<const std::uint8_t> from;
    std::uint8_t* to;
  };
  struct Mark;
  using Ticket = Pool<Mark>::Loan;

  explicit Uploader(int ordinal);
  Uploader(const Uploader&) = delete;
  Uploader& operator=(const Uploader&) = delete;
  ~Uploader();  ///< Unpins the memory. All tickets must have been destroyed.

  void pin(std::span<std::uint8_t> memory);
  /// Queues copies. It refuses memory that was not pinned here, which would block the host.
  Ticket copy(std::span<const Copy> copies);
  /// Sleeps until those copies are done.
  void wait(Ticket ticket) const;

 private:
  bool is_pinned(std::span<const std::uint8_t> bytes);

  int ordinal_;
  std::vector<CudaStream> streams_;
  std::atomic<std::size_t> turn_{0};
  std::mutex mutex_;
  std::vector<std::span<std::uint8_t>> pinned_;
  Pool<Mark> marks_;
};

struct Uploader::Mark {
  Mark();
  Mark(const Mark&) = delete;
  Mark& operator=(const Mark&) = delete;
  ~Mark();

  CUevent_st* event = nullptr;
};

}  // namespace reelfeed::gpu
