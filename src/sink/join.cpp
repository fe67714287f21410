#include "sink/join.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string_view>

#include "core/trace.hpp"
#include "media/ffmpeg_writing.hpp"
#include "media/writer_tag.hpp"
#include "sink/frame_messages.hpp"
#include "sink/metadata.hpp"
#include "sink/segment_file.hpp"
#include "sink/sound.hpp"
#include "sink/subtitles.hpp"
#include "sink/video_encoder.hpp"

namespace reelfeed {
namespace {

struct SegmentSummary {
  std::vector<std::uint8_t> extradata;
  std::int64_t delay = 0;  ///< The reorder delay, in frames.
};

SegmentSummary summarise_segments(const JoinPlan& plan, const StagedFile& file) {
  SegmentSummary result;
  std::int64_t frames = 0;
  for (const auto& path : plan.segments) {
    const SegmentFile segment(path);
    if (frames == 0) result.extradata = segment.extradata();
    if (segment.extradata() != result.extradata) {
      throw OutputError(file.destination(),
                        "its segments have different headers, so they cannot be joined; all hosts "
                        "need the same version of " +
                            plan.settings.encoder);
    }
    std::int64_t place = 0;
    for (const auto& entry : segment.entries()) {
      result.delay = std::max(result.delay, place++ - entry.frame);
    }
    frames += place;
  }
  if (frames != std::ssize(plan.times) - 1) {
    throw OutputError(file.destination(),
                      plan.settings.encoder + " did not give one packet a frame");
  }
  return result;
}

AVStream& add_video(Muxer& muxer, const JoinPlan& plan, const SegmentSummary& found) {
  const VideoSettings& settings = plan.settings;
  AVStream& stream = muxer.add_stream();
  AVCodecParameters& codec = *stream.codecpar;
  describe_video(codec, settings);
  codec.video_delay = static_cast<int>(found.delay);
  av::set_extradata(codec.extradata, codec.extradata_size, found.extradata);
  av::set_mastering(stream, settings.mastering);
  if (muxer.is_mp4_or_quicktime()) {
    // Apple's players take no other tag for HEVC.
    if (codec.codec_id == AV_CODEC_ID_HEVC) codec.codec_tag = MKTAG('h', 'v', 'c', '1');
    // Without write_colr, the matrix is stated only if the primaries and the transfer are known
    // too. With it FFmpeg logs a line that no context can quieten, so it is left to codecs that
    // need it.
    constexpr std::array kStateTheirMatrix{AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_VP9,
                                           AV_CODEC_ID_AV1, AV_CODEC_ID_PRORES};
    if (std::ranges::count(kStateTheirMatrix, codec.codec_id) == 0) {
      av_opt_set(muxer.context().priv_data, "movflags", "+write_colr", 0);
    }
    // These are QuickTime's values for two fields that are woven into one picture.
    if (codec.field_order == AV_FIELD_TT) codec.field_order = AV_FIELD_TB;
    if (codec.field_order == AV_FIELD_BB) codec.field_order = AV_FIELD_BT;
  } else if (codec.codec_id == AV_CODEC_ID_RAWVIDEO) {
    // Only the tag tells the pixel format, and FFmpeg would drop one that AVI does not have.
    muxer.context().strict_std_compliance = FF_COMPLIANCE_UNOFFICIAL;
  }
  stream.time_base = {plan.time_base.num, plan.time_base.den};
  stream.sample_aspect_ratio = codec.sample_aspect_ratio;
  stream.avg_frame_rate = {settings.rate.num, settings.rate.den};
  stream.disposition = AV_DISPOSITION_DEFAULT;
  return stream;
}

/// A stream like the source's, for its own packets.
AVStream& add_copied_video(Muxer& muxer, const JoinPlan& plan) {
  const Stream& source = *plan.source;
  Demuxer demuxer(source.path, Demuxer::Probe::always, source.extent);
  const AVStream& in = demuxer.select_video(source.number);
  const auto copy_to = [&](const char* format) {
    return plan.in_shard ? fmt::format("use --shard-format {}", format)
                         : fmt::format("copy it to a .{} file", format);
  };
  if (!muxer.holds(in.codecpar->codec_id)) {
    throw UsageError(fmt::format("{}: this container cannot hold its {}; {}", source.path,
                                 source.codec, copy_to("mkv")));
  }
  // FFmpeg writes a rotation into Matroska from 6.1 on, and a crop into any container from 7.1 on.
  if (!muxer.is_mp4_or_quicktime() && av::display_matrix(in) &&
      source.format.orientation != Orientation() &&
      avformat_version() < AV_VERSION_INT(60, 16, 100)) {
    throw InputError(source.path, fmt::format("FFmpeg before 6.1 cannot keep its rotation in "
                                              "Matroska or WebM; {}, or leave out --copy",
                                              copy_to("mp4")));
  }
  if (source.crop != Margins() && avformat_version() < AV_VERSION_INT(61, 7, 100)) {
    throw InputError(
        source.path,
        "FFmpeg before 7.1 cannot keep the crop that its container states; leave out --copy");
  }
  AVStream& stream = muxer.add_stream();
  av::copy_description(in, stream);
  // A tag may mean something else in another family of containers.
  if (!muxer.is_mp4_or_quicktime() || demuxer.container() != "mov") stream.codecpar->codec_tag = 0;
  stream.time_base = {plan.time_base.num, plan.time_base.den};
  stream.avg_frame_rate = {plan.settings.rate.num, plan.settings.rate.den};
  stream.disposition = AV_DISPOSITION_DEFAULT;
  return stream;
}

/// The plan's times in the stream's time base, from `first` seconds on. They are made strictly
/// increasing, as containers require.
std::vector<std::int64_t> stream_times(const JoinPlan& plan, const AVStream& stream, double first) {
  const std::int64_t offset = std::llround(first / av_q2d(stream.time_base));
  std::vector<std::int64_t> times;
  for (const std::int64_t time : plan.times) {
    const std::int64_t scaled =
        offset + av_rescale_q(time - plan.times.front(), {plan.time_base.num, plan.time_base.den},
                              stream.time_base);
    times.push_back(times.empty() ? scaled : std::max(scaled, times.back() + 1));
  }
  return times;
}

/// With the time base to which the plan's times were rounded.
std::string writer_tag_of(const JoinPlan& plan) {
  const bool has_source_times = plan.source && plan.source->time_base == plan.time_base;
  const int resolution = has_source_times ? static_cast<int>(plan.source->time_resolution) : 1;
  return writer_tag({plan.time_base.num * resolution, plan.time_base.den},
                    (plan.times.back() - plan.times.front()) / resolution);
}

/// When a frame of the plan appears, in seconds on the source's clock.
double source_seconds(const JoinPlan& plan, std::int64_t frame) {
  return plan.start +
         static_cast<double>(plan.times[frame] - plan.times.front()) * plan.time_base.value();
}

/// Everything besides the video that the output takes from the source's file.
class CarriedStreams {
 public:
  /// Adds the streams, chapters and tags to `muxer`, whose stream `video` is.
  CarriedStreams(const JoinPlan& plan, Muxer& muxer, AVStream& video, CancelToken& cancel)
      : from_(plan.trim_start || plan.is_clip ? plan.start : -INFINITY),
        to_(plan.trim_end || plan.is_clip ? source_seconds(plan, std::ssize(plan.times) - 1)
                                          : INFINITY),
        demuxer_(plan.source->path, Demuxer::Probe::always, plan.source->extent),
        // At the source's start, the sound keeps the packets that prime its decoder.
        sound_(demuxer_, plan.index.get(), muxer, plan.trim_start ? from_ : -INFINITY, to_,
               plan.audio, plan.recodes_audio, cancel),
        origin_(std::isinf(from_) ? std::min(plan.start, sound_.start()) : from_),
        subtitles_(demuxer_.context(), *plan.source, plan.jumps, muxer, origin_, from_, to_,
                   cancel),
        losses_(subtitles_.losses()) {
    const double tick = plan.source->time_base.value();
    for (const Jump& jump : plan.jumps) {
      sound_.add_jump(static_cast<double>(jump.stamp) * tick,
                      static_cast<double>(jump.shift) * tick);
    }
    sound_.set_origin(origin_);
    if (plan.jumps.empty()) skip_ahead(plan.source->index);
    const AVFormatContext& source = demuxer_.context();
    copy_file_tags(source, muxer);
    if (plan.source->index < static_cast<int>(source.nb_streams)) {
      const AVStream& in = *source.streams[plan.source->index];
      copy_stream_tags(in, video, muxer);
      copy_timecode(source, in, video, plan.start);
      if (plan.settings.format.colour.is_hdr() && av::side_data(in, AV_PKT_DATA_DOVI_CONF))
        losses_.emplace_back("Dolby Vision metadata is left out; the HDR picture itself is kept");
    }
    copy_chapters(source, muxer, origin_, from_, to_);
    if (const auto names = copy_fonts(source, muxer); !names.empty()) {
      losses_.push_back(
          fmt::format("attachments are left out, as only fonts in a .mkv file are kept: {}",
                      fmt::join(names, ", ")));
    }
  }

  /// The time on the source's clock that becomes 0.
  double origin() const { return origin_; }
  const std::vector<std::string>& losses() const { return losses_; }

  void advance(double until) {
    subtitles_.advance(until);
    sound_.advance(until);
  }

 private:
  /// Spares each clip of a long file the reading of all the sound before it. If the seek fails,
  /// that is only slower.
  void skip_ahead(int video) {
    constexpr double kMarginSeconds = 10;  // Streams are interleaved within seconds of each other.
    AVFormatContext& source = demuxer_.context();
    if (from_ < 2 * kMarginSeconds || std::isinf(sound_.start()) ||
        video >= static_cast<int>(source.nb_streams) ||
        (demuxer_.container() != "mov" && demuxer_.container() != "matroska")) {
      return;
    }
    const double ticks = (from_ - kMarginSeconds) / av_q2d(source.streams[video]->time_base);
    av_seek_frame(&source, video, std::llround(ticks), AVSEEK_FLAG_BACKWARD);
  }

  double from_;
  double to_;
  Demuxer demuxer_;
  Sound sound_;
  double origin_;
  Subtitles subtitles_;
  std::vector<std::string> losses_;
};

}  // namespace

std::vector<std::string> join_segments(const JoinPlan& plan, StagedFile& file,
                                       CancelToken& cancel) {
  const StageScope scope(Stage::write);
  const SegmentSummary found = summarise_segments(plan, file);
  Muxer muxer(file);
  AVStream& video = plan.copied ? add_copied_video(muxer, plan) : add_video(muxer, plan, found);
  std::optional<CarriedStreams> carried;
  if (plan.source) carried.emplace(plan, muxer, video, cancel);
  AVDictionary*& tags = muxer.context().metadata;
  if (!plan.comment.empty()) set_tag(tags, "comment", plan.comment);
  if (std::string_view(muxer.context().oformat->name) == "mp4")
    set_tag(tags, "encoding_tool", writer_tag_of(plan));
  const FrameMessages messages(plan, video.codecpar->codec_id, cancel);
  muxer.start();

  const auto times = stream_times(plan, video, carried ? plan.start - carried->origin() : 0);
  const auto packet = av::own(av_packet_alloc());
  std::int64_t written = 0;
  for (const auto& path : plan.segments) {
    const SegmentFile segment(path);
    const std::int64_t first = written;
    for (const auto& entry : segment.entries()) {
      cancel.heartbeat();
      // The DTS of the n-th packet is the PTS of frame n - `delay`.
      const std::int64_t due = written++ - found.delay;
      if (carried) carried->advance(source_seconds(plan, std::max<std::int64_t>(due, 0)));
      const std::int64_t frame = first + entry.frame;
      segment.read(entry, *packet);
      messages.insert(frame, *packet);
      packet->pts = times[frame];
      packet->dts = due >= 0 ? times[due] : times[0] + due * (times[1] - times[0]);
      packet->duration = times[frame + 1] - times[frame];
      // MP4 takes a track's length from the packet decoded last, whichever frame that is.
      if (written + 1 == std::ssize(times)) packet->duration = times.back() - times[written - 1];
      muxer.write(video, *packet);
    }
  }
  std::vector<std::string> warnings;
  if (carried) {
    carried->advance(INFINITY);
    for (const auto* losses : {&carried->losses(), &messages.losses()}) {
      for (const std::string& loss : *losses)
        warnings.push_back(fmt::format("{}: {}", plan.source->path, loss));
    }
  }
  muxer.finish();
  return warnings;
}

}  // namespace reelfeed
