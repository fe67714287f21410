#pragma once
#include "decode/cpu_decoder.hpp"
#include "runtime/routing.hpp"

namespace reelfeed {

class Client;

/// Decodes the spans of one task on the decoder that its Route names. If NVDEC gives up, it goes on
/// with libavcodec, since only that can tell whether the stream is damaged. A fallback in a copy
/// does not affect the original.
class SpanDecoder {
 public:
  /// `context` belongs to the calling thread, and is filled when it is first needed.
  SpanDecoder(Client& client, Route route, Pool<WorkerContext>::Loan& context, CancelToken& cancel,
              int threads)
      : client_(client),
        route_(std::move(route)),
        context_(context),
        cancel_(cancel),
        threads_(threads) {}

  WorkerContext& context();
  /// Inside `on_frame`, this tells which decoder gave that frame.
  const Route& route() const { return route_; }

  /// Says that the frames will only be measured at a small size, and never be output. Large H.264
  /// pictures may then keep their block edges, in the same way whoever decodes them.
  void allow_rough_frames() { rough_ = true; }

  /// Like Decoder::decode(), but with the fallback already tried when it throws. `on_loss` is
  /// passed to the CpuDecoder.
  void decode(const Span& span, const FrameHandler& on_frame, const LossHandler& on_loss = {});

 private:
  Client& client_;
  Route route_;
  Pool<WorkerContext>::Loan& context_;
  CancelToken& cancel_;
  int threads_;
  bool rough_ = false;
};

/// The span with its first `count` wanted frames no longer wanted.
Span without_first(Span span, std::ptrdiff_t count);

}  // namespace reelfeed
