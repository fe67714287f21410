#include "runtime/span_decoder.hpp"

#include "runtime/client.hpp"

namespace reelfeed {
namespace {

/// In a smaller picture, block edges would still show after it is resized.
constexpr std::int64_t kLeastRoughPixels = 1'500'000;

}  // namespace

Span without_first(Span span, std::ptrdiff_t count) {
  span.frames.erase(span.frames.begin(), span.frames.begin() + count);
  if (!span.images.empty()) span.images.erase(span.images.begin(), span.images.begin() + count);
  return span;
}

WorkerContext& SpanDecoder::context() {
  if (!context_) context_ = client_.device().context();
  return *context_;
}

void SpanDecoder::decode(const Span& span, const FrameHandler& on_frame,
                         const LossHandler& on_loss) {
  std::size_t skipped = 0;
  std::size_t given = 0;
  const FrameHandler give = [&](Frame frame, std::size_t place) {
    frame.format = client_.options().retagged(frame.format);
    given = skipped + place + 1;
    on_frame(frame, skipped + place);
  };
  // Beside a GPU, chance decides which spans the cores get, so they must give NVDEC's pixels.
  const bool rough = rough_ && client_.device().info().engines == 0 &&
                     span.stream->format.size.area() >= kLeastRoughPixels;
  CpuDecoder cpu(threads_, on_loss, client_.options().strict, rough);
  if (!route_.on_device) return cpu.decode(span, cancel_, give);
  try {
    return context().decoder(*span.stream).decode(span, cancel_, give);
  } catch (const DecoderGaveUp& error) {
    route_ = {false, std::string("NVDEC gave up: ") + error.what()};
  }
  client_.note(route_.reason);
  skipped = given;
  if (skipped == span.frames.size()) return;
  cpu.decode(without_first(span, static_cast<std::ptrdiff_t>(skipped)), cancel_, give);
}

}  // namespace reelfeed
