#pragma once
#include <shared_mutex>

#include "core/pool.hpp"
#include "core/span.hpp"
#include "decode/nvdec_caps.hpp"

namespace reelfeed {

/// One cuvid decoder. Creating one takes tens of milliseconds and the driver does one at a time,
/// so sessions outlive files and runs.
class NvdecSession {
 public:
  /// An idle session of the process's pool for the current GPU, or else a new one. Where small
  /// pictures come in several sizes, the pool grows until most of them find a session of theirs.
  static Pool<NvdecSession>::Loan take(const Span& span);
  /// Destroys the idle sessions of the current GPU.
  static void release_idle();

  explicit NvdecSession(const NvdecKind& kind) : kind_(kind) {}
  NvdecSession(const NvdecSession&) = delete;
  NvdecSession& operator=(const NvdecSession&) = delete;
  ~NvdecSession() { reset(); }

  /// Makes, reconfigures or keeps the decoder, as the coded size and the number of surfaces need.
  /// Its output is the whole coded picture, unscaled.
  void prepare(Size coded, int surfaces);
  /// Drops the decoder, so that nothing of a failed span reaches the next.
  void reset();

  const NvdecKind& kind() const { return kind_; }
  CUvideodecoder decoder() const { return decoder_; }

 private:
  bool holds(Size size) const { return size.width <= most_.width && size.height <= most_.height; }

  NvdecKind kind_;
  CUvideodecoder decoder_ = nullptr;
  Size macroblocks_;  ///< Of its last span, whose coded size may have more padding.
  Size coded_;
  Size most_;
  int surfaces_ = 0;
  bool is_extra_ = false;  ///< It was made although another was idle.
};

/// Held from before a decoder is created until its first frame is done.
///
/// Creating a decoder holds a driver lock that the other new sessions need until they have
/// allocated their buffers. So as many sessions as half the engines start together, and each
/// further one waits until those before it are decoding, instead of holding them up.
class SessionStartLock {
 public:
  SessionStartLock();

 private:
  std::shared_lock<std::shared_timed_mutex> together_;
  std::unique_lock<std::shared_timed_mutex> alone_;
};

}  // namespace reelfeed
