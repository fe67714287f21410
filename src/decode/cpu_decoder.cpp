#include "decode/cpu_decoder.hpp"

#include <deque>

#include "core/trace.hpp"
#include "decode/counted_span.hpp"
#include "decode/span_check.hpp"
#include "media/image_file.hpp"
#include "media/packet_reader.hpp"
#include "media/picture.hpp"
#include "media/software_codec.hpp"
#include "storage/prefetch.hpp"

namespace reelfeed {
namespace {

void decode_images(const Span& span, CancelToken& cancel, const FrameHandler& on_frame) {
  std::vector<std::uint8_t> content;
  FilePrefetch ahead(span.images, span.stream->extent);
  for (std::size_t i = 0; i < span.images.size(); ++i) {
    cancel.heartbeat();
    {
      const StageScope scope(Stage::read);
      if (!ahead.take(i, content)) read_image(span.images[i], content, span.stream->extent);
    }
    on_frame(decode_image(span.images[i], content), i);
  }
}

/// Keeps a thread's codec after a good span, for the next span of the same stream. For a single
/// frame, opening a codec and first touching its buffers cost about as much as the decoding.
class KeptCodec {
 public:
  std::unique_ptr<SoftwareCodec> take(const Span& span) {
    auto codec = std::move(codec_);
    return stream_.lock() == span.stream ? std::move(codec) : nullptr;
  }

  void keep(const Span& span, std::unique_ptr<SoftwareCodec> codec) {
    codec->restart();
    codec_ = std::move(codec);
    stream_ = span.stream;
  }

 private:
  std::weak_ptr<const Stream> stream_;
  std::unique_ptr<SoftwareCodec> codec_;
};

/// Whether the stream's frames are those of libavcodec on one thread and with its default settings.
/// With others, it may refuse a picture, or fail to report that it concealed damage.
bool follows_full_decode(const Stream& stream) {
  return stream.counted || mpeg_syntax(stream) != MpegSyntax::none;
}

/// Often the only sign of damage in MPEG-4 part 2 is that bytes are left after a picture. Some
/// encoders pad like that, so libavcodec ignores them until it has seen pictures that end properly.
/// A decoder that starts in the middle of the stream has seen none.
bool misjudges_padding(const Span& span) {
  return mpeg_syntax(*span.stream) == MpegSyntax::mpeg4 && span.first_packet > 0;
}

/// Shows the codec the stream's first pictures, so that it judges padding as in a full decode.
void learn_padding(SoftwareCodec& codec, const Stream& stream) {
  constexpr int kPictures = 12;
  auto demuxed = std::make_shared<Stream>(stream);
  demuxed->access = Access::sequential;
  const Span start{demuxed, 0, {}, {}, {}};
  PacketReader reader(start);
  int pictures = 0;
  for (const AVPacket* packet = nullptr; pictures < kPictures && (packet = reader.next());) {
    codec.decode(packet, [&](const av::Handle<AVFrame>&) { ++pictures; });
  }
  codec.restart();
}

/// Outputs the wanted frames from index `delivered` on. With `quick`, it may use threads, skip
/// packets and refuse padding. It then throws DecoderGaveUp at any error, as those may have caused
/// it or blamed the wrong packet.
void decode_indexed(const Span& span, int threads, bool quick, bool strict, bool rough,
                    CancelToken& cancel, const FrameHandler& on_frame, std::size_t& delivered) {
  const Stream& stream = *span.stream;
  const bool h264 = stream.codec == "h264" && !stream.counted;
  // In strict mode, the H.264 decoder misses some damage, and fails at the start of an open GOP.
  // But with threads, it has no other way to report damage in a second field.
  const bool fails = h264 ? quick && stream.split_fields : !follows_full_decode(stream);
  // An AV1 key frame depends on nothing that the codec saw before it.
  const bool keeps = threads == 1 && stream.codec == "av1";
  thread_local KeptCodec kept;
  auto owner = keeps ? kept.take(span) : nullptr;
  if (!owner) {
    owner = std::make_unique<SoftwareCodec>(
        stream, SoftwareCodec::Options{.threads = threads,
                                       .strict = fails,
                                       .all_pictures = h264,
                                       .checks_hashes = strict,
                                       .checks_padding = quick && misjudges_padding(span),
                                       .rough = rough && h264});
  }
  SoftwareCodec& codec = *owner;
  if (!quick && misjudges_padding(span)) learn_padding(codec, stream);
  SpanCheck check(span);
  const auto damaged = [&](std::int64_t packet, const std::string& cause) {
    if (quick) throw DecoderGaveUp(stream.path, cause);
    check.damaged(packet, cause);
  };
  // Pictures are held back: a B-frame is output before the later frame that it refers to, whose
  // damage shows only then.
  std::deque<std::pair<av::Handle<AVFrame>, std::size_t>> held;
  const auto on_picture = [&](av::Handle<AVFrame> picture) {
    const auto place = check.shown(picture->pts);
    if (codec.is_damaged(*picture)) damaged(picture->pts, "it does not decode exactly");
    if (place && *place >= delivered) held.emplace_back(std::move(picture), *place);
  };
  PacketReader reader(
      span, quick || h264 || follows_full_decode(stream) ? Skip::unneeded : Skip::nothing);
  std::int64_t last = 0;
  for (bool more = true; more;) {
    cancel.heartbeat();
    const AVPacket* packet = reader.next();
    more = packet != nullptr;
    if (more) last = packet->pts;
    if (more && reader.has_frame()) check.sent(last);
    if (more && reader.lacks_reference()) damaged(last, "a reference picture is missing");
    if (const int code = codec.decode(packet, on_picture); code < 0) {
      damaged(last, av::error_text(code));
    }
    // With threads, a picture comes out only when all packets up to its own have been decoded.
    if (codec.threads_found_damage()) damaged(last, "it does not decode exactly");
    if (!more) check.drained();
    for (; !held.empty() && check.settled(held.front().first->pts); held.pop_front()) {
      on_frame(to_frame(std::move(held.front().first), stream), held.front().second);
      ++delivered;
    }
  }
  check.finish();
  if (keeps) kept.keep(span, std::move(owner));
}

}  // namespace

void CpuDecoder::decode(const Span& span, CancelToken& cancel, const FrameHandler& on_frame) {
  const StageScope scope(Stage::decode);
  if (span.stream->access == Access::images) return decode_images(span, cancel, on_frame);
  if (span.packets.empty() || span.stream->irregular)
    return decode_counted(span, cancel, on_frame, on_loss_, strict_);
  std::size_t delivered = 0;
  // Skipping packets can cause false errors in HEVC: a picture's reference picture set may list a
  // skipped picture that it does not predict from. In AV1, only a decode of all can tell which
  // frame is damaged.
  const Stream& stream = *span.stream;
  const bool skips =
      (stream.codec == "hevc" || stream.codec == "av1") && span.frames.size() < span.packets.size();
  const int threads = follows_full_decode(stream) ? 1 : threads_;
  if (threads > 1 || (skips && !stream.counted) || misjudges_padding(span)) {
    try {
      return decode_indexed(span, threads, true, strict_, rough_, cancel, on_frame, delivered);
    } catch (const DecoderGaveUp&) {  // NOLINT(bugprone-empty-catch): the next try tells.
    }
  }
  decode_indexed(span, 1, false, strict_, rough_, cancel, on_frame, delivered);
}

}  // namespace reelfeed
