#pragma once
#include "decode/decoder.hpp"

namespace reelfeed {

/// Is told that the next `count` wanted frames, perhaps none, are lost, and why.
using LossHandler = std::function<void(std::size_t count, const InputError& why)>;

/// Decodes video with libavcodec, and images with libjpeg-turbo or libavcodec. Its frames own their
/// pixels. More than one thread is worth it only when there are fewer spans than cores. At any sign
/// of trouble it decodes the span again on one thread, so a retry would not help after it throws.
class CpuDecoder final : public Decoder {
 public:
  /// A span that lists no packets is a whole stream, so decoding can go on after damage only if
  /// `on_loss` is given. Other spans do not use it. With `strict`, HEVC's picture hashes are
  /// checked. With `rough`, H.264 pictures that no other refers to are not deblocked.
  explicit CpuDecoder(int threads = 1, LossHandler on_loss = {}, bool strict = false,
                      bool rough = false)
      : threads_(threads), on_loss_(std::move(on_loss)), strict_(strict), rough_(rough) {}
  void decode(const Span& span, CancelToken& cancel, const FrameHandler& on_frame) override;

 private:
  int threads_;
  LossHandler on_loss_;
  bool strict_;
  bool rough_;
};

}  // namespace reelfeed
