#pragma once

namespace reelfeed::gpu {

/// Makes reelfeed's green context on the current GPU current, for as long as it lives.
///
/// NVDEC synchronises the current context when it creates or destroys a decoder. In the program's
/// context, that waits for a model's kernels and invalidates any CUDA graph that is being captured.
/// A green context is synchronised by itself, yet shares the program's memory and its time on the
/// GPU. Before CUDA 12.4 there are none, and this does nothing.
class GreenContextScope {
 public:
  GreenContextScope();
  GreenContextScope(const GreenContextScope&) = delete;
  GreenContextScope& operator=(const GreenContextScope&) = delete;
  ~GreenContextScope();

 private:
  bool pushed_ = false;
};

}  // namespace reelfeed::gpu
