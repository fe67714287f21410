#pragma once
#include <functional>

#include "core/cancel_token.hpp"
#include "core/span.hpp"

namespace reelfeed {

/// Takes a frame and its index in `Span::frames`. Unless the frame has an owner, its pixels last
/// only for the call, and for the work that the call queues on the stream of the decoder's context.
using FrameHandler = std::function<void(const Frame&, std::size_t)>;

/// Turns spans into frames. One thread at a time; separate decoders are independent.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// Gives each wanted frame to `on_frame`, once and in order, or throws. A frame is given only
  /// when all that was decoded before it is known to be free of reported damage.
  virtual void decode(const Span& span, CancelToken& cancel, const FrameHandler& on_frame) = 0;
};

/// This decoder cannot go on with the span, though libavcodec on one thread perhaps can.
struct DecoderGaveUp : InputError {
  using InputError::InputError;
};

}  // namespace reelfeed
