#pragma once
#include <map>
#include <mutex>
#include <vector>

#include "storage/gpu_port.hpp"

namespace reelfeed {

/// Buffers for bytes that cannot be read straight to their destination: pinned ones on the way to a
/// GPU, or aligned ones for direct I/O. It grows until it holds what a queue has under way, and
/// then reuses its memory. Any thread may use it.
class StagingRing {
 public:
  static constexpr std::int64_t kSlabBytes = 32 << 20;

  /// Sole use of one buffer, which starts at a page. The ring outlives its leases.
  class SlotLease {
   public:
    SlotLease(StagingRing& ring, std::int64_t bytes);
    SlotLease(const SlotLease&) = delete;
    SlotLease& operator=(const SlotLease&) = delete;
    ~SlotLease() { ring_.give_back(slab_, start_, bytes_); }

    std::uint8_t* data() const { return data_; }

   private:
    StagingRing& ring_;
    std::int64_t bytes_;
    std::size_t slab_ = 0;
    std::int64_t start_ = 0;
    std::uint8_t* data_ = nullptr;
  };

  /// With a port, the buffers are pinned.
  explicit StagingRing(std::unique_ptr<GpuPort> port) : port_(std::move(port)) {}

  /// Says that `bytes` will pass through, of which never more than `most` are held. Pinning stalls
  /// the GPU, so the ring grows with the first bytes that pass, not at some late peak.
  void expect(std::int64_t bytes, std::int64_t most);

  GpuPort* port() const { return port_.get(); }

 private:
  struct Slab {
    std::shared_ptr<std::uint8_t> memory;
    std::map<std::int64_t, std::int64_t> gaps;  ///< The size of each, by its start.
  };

  void grow();
  void give_back(std::size_t slab, std::int64_t start, std::int64_t bytes);

  std::mutex mutex_;
  std::vector<Slab> slabs_;
  std::int64_t passed_bytes_ = 0;
  std::unique_ptr<GpuPort> port_;  ///< Last, so that it unpins before the slabs are freed.
};

}  // namespace reelfeed
