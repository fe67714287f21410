#pragma once
#include <memory>

struct CUevent_st;

namespace reelfeed::gpu {

/// Marks all the work that this process has queued on the current GPU, on any stream and through
/// any library. That is needed because a framework does not tell on which streams it uses our
/// memory. Any thread may use a Fence once it is constructed.
class Fence {
 public:
  /// Does not wait. It invalidates any CUDA graph that is being captured.
  Fence();

  /// Whether the marked work is done. A driver before 555 cannot mark it, and waits here for all.
  bool passed() const;
  /// Sleeps until it is done.
  void wait() const;

 private:
  struct Destroy {
    void operator()(CUevent_st* event) const;
  };

  std::unique_ptr<CUevent_st, Destroy> event_;  ///< Null if the work could not be marked.
};

/// Waits for all the work that is queued on the current GPU. It is safe beside a graph capture,
/// but holds up the kernel launches of all other threads meanwhile.
void wait_for_device();

}  // namespace reelfeed::gpu
