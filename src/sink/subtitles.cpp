#include "sink/subtitles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "media/demuxer.hpp"
#include "sink/metadata.hpp"

namespace reelfeed {
namespace {

constexpr AVRational kMillisecond{1, 1000};

bool is_subtitle(const AVStream* stream) {
  return stream->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE;
}

/// The cues of each subtitle stream, by its index, with the video's discontinuities removed.
std::map<int, Cues> read_cues(const Stream& video, std::span<const Jump> jumps,
                              CancelToken& cancel) {
  Demuxer demuxer(video.path, Demuxer::Probe::if_needed, video.extent);
  const AVFormatContext& source = demuxer.context();
  for (AVStream* stream : std::span(source.streams, source.nb_streams)) {
    // Only the video's packets tell where in the file its timestamps jump.
    const bool needed = is_subtitle(stream) || (stream->index == video.index && !jumps.empty());
    if (!needed) stream->discard = AVDISCARD_ALL;
  }
  std::map<int, Cues> cues;
  std::int64_t shift = 0;
  for (auto packet = av::own(av_packet_alloc()); demuxer.read(*packet);) {
    cancel.heartbeat();
    const int index = packet->stream_index;
    const AVStream* stream = source.streams[index];
    if (index == video.index && !jumps.empty() && packet->pts == jumps.front().stamp) {
      shift = av_rescale_q(jumps.front().shift, stream->time_base, kMillisecond);
      jumps = jumps.subspan(1);
    }
    if (!is_subtitle(stream) || packet->pts == AV_NOPTS_VALUE) continue;
    av_packet_rescale_ts(packet.get(), stream->time_base, kMillisecond);
    packet->pts += shift;
    cues[index].push_back(av::own(av_packet_clone(packet.get())));
  }
  return cues;
}

/// Drones and dashboard cameras log their position as subtitles.
bool logs_position(const av::Handle<AVPacket>& cue) {
  constexpr std::array kMarks{"GPS(", "GPS (", "[latitude", "$GPRMC", "$GNRMC", "$GPGGA"};
  const std::string_view text(reinterpret_cast<const char*>(cue->data), cue->size);
  return std::ranges::any_of(kMarks, [&](std::string_view mark) {
    const std::size_t found = text.find(mark);
    // A number must follow, as it does not where a film's dialogue mentions GPS.
    return found != std::string_view::npos &&
           text.substr(found + mark.size(), 5).find_first_of("0123456789") !=
               std::string_view::npos;
  });
}

/// Cuts the cues to `from`..`to`, in milliseconds, and puts them in order.
void trim_cues(Cues& cues, double from, double to) {
  std::erase_if(cues, [&](const auto& cue) {
    const auto start = static_cast<double>(cue->pts);
    const double end = start + static_cast<double>(cue->duration);
    if (start >= to || (start < from && end <= from)) return true;
    cue->pts = std::llround(std::max(start, from));
    cue->duration = std::llround(std::min(end, to)) - cue->pts;
    return false;
  });
  std::ranges::stable_sort(cues, {}, [](const auto& cue) { return cue->pts; });
}

}  // namespace

Subtitles::Subtitles(const AVFormatContext& header, const Stream& video,
                     std::span<const Jump> jumps, Muxer& muxer, double origin, double from,
                     double to, CancelToken& cancel)
    : muxer_(muxer), origin_(origin) {
  const std::span streams(header.streams, header.nb_streams);
  if (std::ranges::none_of(streams, is_subtitle)) return;
  std::map<int, Cues> cues = read_cues(video, jumps, cancel);
  for (const AVStream* in : streams) {
    if (is_subtitle(in)) add_track(*in, std::move(cues[in->index]), std::max(from, origin), to);
  }
}

void Subtitles::add_track(const AVStream& in, Cues cues, double from, double to) {
  const AVCodecID codec = in.codecpar->codec_id;
  const auto lose = [&](const std::string& what) {
    losses_.push_back(
        fmt::format("subtitle stream {} ({}) {}", in.index, avcodec_get_name(codec), what));
  };
  if (std::ranges::any_of(cues, logs_position)) return lose("is left out, as it logs the location");
  std::optional<ConvertedSubtitles> converted;
  if (!muxer_.holds(codec)) {
    converted = convert_subtitles(*in.codecpar, cues, muxer_);
    if (!converted) {
      const bool fits_matroska =
          avformat_query_codec(av_guess_format("matroska", nullptr, nullptr), codec, 0) == 1;
      return lose(
          fmt::format("is left out, as it neither fits the container nor can be converted{}",
                      fits_matroska ? "; write a .mkv file to keep it" : ""));
    }
    if (converted->unreadable > 0) {
      lose(fmt::format("loses {} cues that are damaged or not UTF-8", converted->unreadable));
    }
    cues = std::move(converted->cues);
  }
  AVStream& out = muxer_.add_stream();
  const int code = converted
                       ? avcodec_parameters_from_context(out.codecpar, converted->encoder.get())
                       : avcodec_parameters_copy(out.codecpar, in.codecpar);
  if (code < 0) throw std::bad_alloc();
  out.codecpar->codec_tag = 0;
  out.time_base = kMillisecond;
  out.disposition = in.disposition;
  copy_stream_tags(in, out, muxer_);
  trim_cues(cues, std::round(1000 * from), std::round(1000 * to));
  tracks_.push_back({&out, std::move(cues)});
}

void Subtitles::advance(double until) {
  for (Track& track : tracks_) {
    for (; track.written < track.cues.size(); ++track.written) {
      AVPacket& cue = *track.cues[track.written];
      if (static_cast<double>(cue.pts) > 1000 * until) break;
      cue.dts = cue.pts -= std::llround(1000 * origin_);
      av_packet_rescale_ts(&cue, kMillisecond, track.out->time_base);
      muxer_.write(*track.out, cue);
    }
  }
}

}  // namespace reelfeed
