#include "decode/cpu_decoder.hpp"

#include <fmt/core.h>

#include <deque>

#include "core/trace.hpp"
#include "decode/span_check.hpp"
#include "media/image_file.hpp"
#include "media/packet_reader.hpp"
#include "media/picture.hpp"
#include "media/software_codec.hpp"

namespace reelfeed {
namespace {

void decode_images(const Span& span, Pulse& pulse, const FrameHandler& on_frame) {
  std::vector<std::uint8_t> content;
  for (std::size_t i = 0; i < span.images.size(); ++i) {
    pulse.beat();
    {
      const StageScope scope(Stage::read);
      InputFile(span.images[i]).read_all(content);
    }
    on_frame(decode_image(span.images[i], content), i);
  }
}

void decode_counted(const Span& span, Pulse& pulse, const FrameHandler& on_frame) {
  const Stream& stream = *span.stream;
  SoftwareCodec codec(stream, {});
  std::int64_t count = 0;
  std::size_t delivered = 0;
  const auto fail = [&](const std::string& cause) {
    throw InputError(stream.path, fmt::format("damaged near frame {} ({})", count, cause));
  };
  const auto on_picture = [&](av::Handle<AVFrame> picture) {
    if (delivered == span.frames.size()) return;
    if (codec.is_damaged(*picture)) fail("the decoder concealed errors");
    if (count++ == span.frames[delivered])
      on_frame(to_frame(std::move(picture), stream), delivered++);
  };
  PacketReader reader(span);
  while (delivered < span.frames.size()) {
    pulse.beat();
    const AVPacket* packet = reader.next();
    const int code = codec.decode(packet, on_picture);
    if (delivered == span.frames.size()) return;
    // Streams that were cut from longer ones start with packets that cannot be decoded.
    if (code < 0 && count > 0) fail(av::error_text(code));
    if (!packet) fail("the stream ends early");
  }
}

void decode_indexed(const Span& span, int threads, Pulse& pulse, const FrameHandler& on_frame) {
  const Stream& stream = *span.stream;
  // The H.264 decoder flags what it concealed, but frame threads can lose the flag. Being strict
  // is no substitute: it misses some damage, and objects to the start of an open group.
  const bool h264 = stream.codec == "h264";
  if (h264) threads = 1;
  SoftwareCodec codec(stream, {.threads = threads, .strict = !h264, .all_pictures = h264});
  SpanCheck check(span);
  // A B-frame comes out before the later frame that it refers to, whose damage shows only then.
  std::deque<std::pair<av::Handle<AVFrame>, std::size_t>> held;
  const auto on_picture = [&](av::Handle<AVFrame> picture) {
    const auto place = check.shown(picture->pts);
    if (codec.is_damaged(*picture)) check.damaged(picture->pts, "the decoder concealed errors");
    if (place) held.emplace_back(std::move(picture), *place);
  };
  PacketReader reader(span);
  std::int64_t last = 0;
  for (bool more = true; more;) {
    pulse.beat();
    const AVPacket* packet = reader.next();
    more = packet != nullptr;
    if (more) check.sent(last = packet->pts);
    const int code = codec.decode(packet, on_picture);
    if (code < 0 && threads > 1) throw DecoderGaveUp(stream.path, av::error_text(code));
    if (code < 0) check.damaged(last, av::error_text(code));
    for (; !held.empty() && check.settled(held.front().first->pts); held.pop_front()) {
      on_frame(to_frame(std::move(held.front().first), stream), held.front().second);
    }
  }
  check.finish();
}

}  // namespace

void CpuDecoder::decode(const Span& span, Pulse& pulse, const FrameHandler& on_frame) {
  const StageScope scope(Stage::decode);
  if (span.stream->access == Access::images) return decode_images(span, pulse, on_frame);
  if (span.stream->counted) return decode_counted(span, pulse, on_frame);
  decode_indexed(span, threads_, pulse, on_frame);
}

}  // namespace reelfeed
