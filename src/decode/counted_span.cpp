#include "decode/counted_span.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "media/counted_index.hpp"
#include "media/packet_reader.hpp"
#include "media/picture.hpp"
#include "media/software_codec.hpp"

namespace reelfeed {
namespace {

class CountedSpanDecoder {
 public:
  CountedSpanDecoder(const Span& span, const FrameHandler& on_frame, const LossHandler& on_loss,
                     bool strict)
      : span_(span),
        stream_(*span.stream),
        on_frame_(on_frame),
        on_loss_(on_loss),
        codec_(stream_, {.checks_hashes = strict}) {}

  void run(CancelToken& cancel) {
    PacketReader reader(span_);
    for (std::int64_t number = span_.first_packet; !done(); ++number) {
      cancel.heartbeat();
      AVPacket* packet = reader.next();
      if (packet) {
        packet->pts = number;
        // The decoder would drop a discarded key frame, which gives_frame() has to see.
        if (packet->flags & AV_PKT_FLAG_DISCARD) discarded_.insert(number);
        packet->flags &= ~AV_PKT_FLAG_DISCARD;
      }
      decode(packet, number, packet && reader.lacks_reference());
      if (!packet) break;
    }
    pass_lost_frames();
    report();
    if (!done()) throw damage("the stream ends early");
  }

 private:
  bool done() const { return passed_ + lost_ == span_.frames.size(); }

  InputError damage(std::string_view cause) const {
    return {stream_.path, fmt::format("damaged near frame {} ({})", count_, cause)};
  }

  void decode(const AVPacket* packet, std::int64_t number, bool lacks_reference) {
    std::vector<av::Handle<AVFrame>> pictures;
    const int code = codec_.decode(packet, [&](av::Handle<AVFrame> picture) {
      if (gives_frame(*picture)) pictures.push_back(std::move(picture));
    });
    // Streams that were cut from longer ones start with packets that cannot be decoded.
    const bool started = count_ > 0 || !pictures.empty();
    const bool failed =
        code < 0 && count_ > 0 && !(packet && (is_pictureless(*packet) || leads_span(number)));
    if (std::ranges::binary_search(stream_.suspect_packets, number)) {
      mark_damaged(number,
                   stream_.flaw.empty() ? "a packet does not decode exactly" : "packets are lost");
    } else if (failed) {
      mark_damaged(number, av::error_text(code));
    } else if (lacks_reference && started) {
      mark_damaged(number, "a reference picture is missing");
    }
    if (failed && !on_loss_) throw damage(av::error_text(code));
    for (auto& picture : pictures) take(std::move(picture));
  }

  /// The H.264 decoder returns an error for a packet that holds only headers.
  bool is_pictureless(const AVPacket& packet) {
    const PacketHeader header = bitstream_.inspect(av::bytes_of(packet));
    return bitstream_.reorders() && !header.shown && !header.malformed;
  }

  /// The leading pictures of an open GOP follow its key frame, and belong to the span before.
  bool leads_span(std::int64_t number) const {
    const std::int64_t place = number - span_.first_packet;
    return span_.first_packet > 0 && place > 0 &&
           std::ranges::all_of(std::span(span_.packets).subspan(1, place),
                               [](const Packet& packet) { return packet.frame < 0; });
  }

  bool gives_frame(const AVFrame& picture) {
    if (const std::int64_t place = picture.pts - span_.first_packet; !span_.packets.empty())
      return place >= 0 && place < std::ssize(span_.packets) && span_.packets[place].frame >= 0;
    awaits_key_ &= !av::is_key(picture);
    return !awaits_key_ && !discarded_.contains(picture.pts);
  }

  void mark_damaged(std::int64_t packet, std::string_view cause) {
    damaged_packet_ = std::max(damaged_packet_, packet);
    if (!fault_) fault_ = damage(cause);
  }

  /// Steps over the frames that have a number, though the decoder will not show them.
  void pass_lost_frames() {
    for (; !done() && std::ranges::binary_search(stream_.lost_frames, count_); ++count_) {
      if (!fault_) fault_ = damage("frames are lost");
      if (count_ != span_.frames[passed_ + lost_]) continue;
      if (!on_loss_) throw InputError(*fault_);
      ++lost_;
    }
  }

  void take(av::Handle<AVFrame> picture) {
    pass_lost_frames();
    if (done()) return;
    if (codec_.is_damaged(*picture)) {
      mark_damaged(picture->pts, "it does not decode exactly");
    } else if (av::is_key(*picture) && picture->pts > damaged_packet_) {
      report();
    }
    if (count_++ != span_.frames[passed_ + lost_]) return;
    if (!fault_) return on_frame_(to_frame(std::move(picture), stream_), passed_++);
    if (!on_loss_) throw InputError(*fault_);
    ++lost_;
  }

  void report() {
    if (fault_ && on_loss_) on_loss_(lost_, *fault_);
    passed_ += std::exchange(lost_, 0);
    fault_.reset();
  }

  const Span& span_;
  const Stream& stream_;
  const FrameHandler& on_frame_;
  const LossHandler& on_loss_;
  SoftwareCodec codec_;
  Bitstream bitstream_{stream_};
  bool awaits_key_ = predicts_from_grey(stream_);
  std::set<std::int64_t> discarded_;  ///< The packets that an edit list hides.
  std::int64_t count_ = span_.starts.empty() ? 0 : span_.starts[0].frame;
  std::size_t passed_ = 0;  ///< Wanted frames that were given or reported.
  std::size_t lost_ = 0;    ///< Wanted frames since `fault_`.
  std::optional<InputError> fault_;
  std::int64_t damaged_packet_ = -1;
};

}  // namespace

void decode_counted(const Span& span, CancelToken& cancel, const FrameHandler& on_frame,
                    const LossHandler& on_loss, bool strict) {
  CountedSpanDecoder(span, on_frame, on_loss, strict).run(cancel);
}

}  // namespace reelfeed
