#include "sink/subtitle_converter.hpp"

#include <algorithm>
#include <set>
#include <string>

namespace reelfeed {
namespace {

constexpr AVRational kCueTick{1, 1000};

/// libavcodec decodes all text subtitles to ASS events: eight fields and then the text.
struct TextEvent {
  std::int64_t start;
  std::int64_t end;
  std::string ass;

  std::string text() const {
    std::size_t position = 0;
    for (int field = 0; field < 8; ++field) position = ass.find(',', position) + 1;
    return ass.substr(position);
  }
};

std::vector<TextEvent> decode_events(AVCodecContext& decoder, const Cues& cues, int& unreadable) {
  std::vector<TextEvent> events;
  for (const auto& cue : cues) {
    AVSubtitle subtitle{};
    int decoded = 0;
    if (avcodec_decode_subtitle2(&decoder, &subtitle, &decoded, cue.get()) < 0) ++unreadable;
    const std::int64_t start = av_rescale_q(subtitle.pts, {1, AV_TIME_BASE}, kCueTick);
    for (const AVSubtitleRect* part : std::span(subtitle.rects, subtitle.num_rects)) {
      TextEvent event{start, start + subtitle.end_display_time, part->ass ? part->ass : ""};
      if (!event.text().empty()) events.push_back(std::move(event));
    }
    avsubtitle_free(&subtitle);
  }
  std::ranges::stable_sort(events, {}, &TextEvent::start);
  // A cue without a duration stays until the next, or for a few seconds if it is the last.
  for (auto event = events.begin(); event != events.end(); ++event) {
    if (event->end > event->start) continue;
    const auto next = std::ranges::upper_bound(events, event->start, {}, &TextEvent::start);
    event->end = next == events.end() ? event->start + 3000 : next->start;
  }
  return events;
}

/// An MP4 shows one cue at a time, so cues that overlap become one with the lines of all.
std::vector<TextEvent> merge_overlaps(const std::vector<TextEvent>& events) {
  std::set<std::int64_t> changes;
  for (const TextEvent& event : events) changes.insert({event.start, event.end});
  std::vector<TextEvent> merged;
  std::vector<const TextEvent*> shown;
  auto next = events.begin();
  for (const std::int64_t now : changes) {
    if (!shown.empty()) merged.back().end = now;
    for (; next != events.end() && next->start == now; ++next) shown.push_back(&*next);
    std::erase_if(shown, [&](const TextEvent* event) { return event->end == now; });
    if (shown.empty()) continue;
    merged.push_back({now, now, shown[0]->ass});
    for (const TextEvent* other : std::span(shown).subspan(1)) {
      merged.back().ass += "{\\r}\\N" + other->text();
    }
  }
  return merged;
}

/// Null if the encoder refuses it.
av::Handle<AVPacket> encode_event(AVCodecContext& encoder, TextEvent& event) {
  AVSubtitleRect part{};
  part.type = SUBTITLE_ASS;
  part.ass = event.ass.data();
  AVSubtitleRect* parts = &part;
  AVSubtitle subtitle{};
  subtitle.num_rects = 1;
  subtitle.rects = &parts;
  // Markup and style records take more room than the ASS tags that they stand for.
  std::vector<std::uint8_t> buffer(1024 + 16 * event.ass.size());
  const int size =
      avcodec_encode_subtitle(&encoder, buffer.data(), static_cast<int>(buffer.size()), &subtitle);
  if (size < 0) return nullptr;
  auto packet = av::own(av_packet_alloc());
  if (av_new_packet(packet.get(), size) < 0) throw std::bad_alloc();
  std::copy_n(buffer.data(), size, packet->data);
  packet->flags = AV_PKT_FLAG_KEY;
  packet->pts = event.start;
  packet->duration = event.end - event.start;
  return packet;
}

}  // namespace

std::optional<ConvertedSubtitles> convert_subtitles(const AVCodecParameters& codec,
                                                    const Cues& cues, const Muxer& muxer) {
  const AVCodecID target = muxer.is_mp4_or_quicktime()       ? AV_CODEC_ID_MOV_TEXT
                           : muxer.holds(AV_CODEC_ID_SUBRIP) ? AV_CODEC_ID_SUBRIP
                                                             : AV_CODEC_ID_WEBVTT;
  const AVCodec* from = avcodec_find_decoder(codec.codec_id);
  const AVCodec* to = avcodec_find_encoder(target);
  if (!from || !to || !(avcodec_descriptor_get(from->id)->props & AV_CODEC_PROP_TEXT_SUB)) {
    return std::nullopt;
  }
  const auto decoder = av::own(avcodec_alloc_context3(from));
  if (avcodec_parameters_to_context(decoder.get(), &codec) < 0) throw std::bad_alloc();
  decoder->pkt_timebase = kCueTick;
  if (avcodec_open2(decoder.get(), from, nullptr) < 0) return std::nullopt;

  ConvertedSubtitles result{av::own(avcodec_alloc_context3(to)), {}};
  AVCodecContext& encoder = *result.encoder;
  encoder.time_base = kCueTick;
  av::set_extradata(encoder.subtitle_header, encoder.subtitle_header_size,
                    Bytes(decoder->subtitle_header, decoder->subtitle_header_size));
  if (avcodec_open2(&encoder, to, nullptr) < 0) return std::nullopt;

  std::vector<TextEvent> events = decode_events(*decoder, cues, result.unreadable);
  if (target == AV_CODEC_ID_MOV_TEXT) events = merge_overlaps(events);
  for (TextEvent& event : events) {
    if (auto packet = encode_event(encoder, event); !packet) {
      ++result.unreadable;
    } else if (packet->size > 0) {
      result.cues.push_back(std::move(packet));
    }
  }
  return result;
}

}  // namespace reelfeed
