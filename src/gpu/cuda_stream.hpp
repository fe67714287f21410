#pragma once
#include <memory>

struct CUstream_st;
struct CUevent_st;

namespace reelfeed::gpu {

/// A stream on the current GPU that never waits for the default stream.
class CudaStream {
 public:
  CudaStream();

  CUstream_st* get() const { return stream_.get(); }
  /// Sleeps until the work queued so far is done. It does not spin, and holds up no other stream.
  void wait();
  /// The same, but it leaves a failure to the next call that can report one.
  void drain() noexcept;

 private:
  struct Destroy {
    void operator()(CUstream_st* stream) const;
    void operator()(CUevent_st* event) const;
  };

  std::unique_ptr<CUstream_st, Destroy> stream_;
  std::unique_ptr<CUevent_st, Destroy> done_;
};

}  // namespace reelfeed::gpu
