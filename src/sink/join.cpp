#include "sink/join.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/trace.hpp"
#include "sink/segment_file.hpp"
#include "sink/sound.hpp"

namespace reelfeed {
namespace {

struct Survey {
  std::vector<std::uint8_t> extradata;
  std::int64_t delay = 0;  ///< The most frames by which a packet comes later than it is shown.
};

Survey survey(const JoinPlan& plan, const StagedFile& file) {
  Survey result;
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

void describe(AVStream& stream, const JoinPlan& plan, const Survey& found) {
  const VideoSettings& settings = plan.settings;
  const auto context =
      av::own(avcodec_alloc_context3(avcodec_find_encoder_by_name(settings.encoder.c_str())));
  describe_video(*context, settings);
  context->bit_rate = 0;
  context->has_b_frames = static_cast<int>(found.delay);
  av::set_extradata(context->extradata, context->extradata_size, found.extradata);
  if (avcodec_parameters_from_context(stream.codecpar, context.get()) < 0) throw std::bad_alloc();
  stream.time_base = {plan.time_base.num, plan.time_base.den};
  stream.sample_aspect_ratio = context->sample_aspect_ratio;
  stream.avg_frame_rate = context->framerate;
  stream.disposition = AV_DISPOSITION_DEFAULT;
}

/// The plan's times in the stream's time base. Containers want them to differ.
std::vector<std::int64_t> stream_times(const JoinPlan& plan, const AVStream& stream,
                                       double origin) {
  const std::int64_t zero = std::llround(origin / plan.time_base.value());
  std::vector<std::int64_t> times;
  for (const std::int64_t time : plan.times) {
    const std::int64_t scaled =
        av_rescale_q(time - zero, {plan.time_base.num, plan.time_base.den}, stream.time_base);
    times.push_back(times.empty() ? scaled : std::max(scaled, times.back() + 1));
  }
  return times;
}

}  // namespace

void join_segments(const JoinPlan& plan, StagedFile& file, Pulse& pulse) {
  const StageScope scope(Stage::write);
  const auto seconds = [&](std::int64_t time) {
    return static_cast<double>(time) * plan.time_base.value();
  };
  const Survey found = survey(plan, file);
  Muxer muxer(file);
  AVStream& video = muxer.add_stream();
  describe(video, plan, found);
  const std::string_view container = muxer.context().oformat->name;
  if (video.codecpar->codec_id == AV_CODEC_ID_HEVC && (container == "mp4" || container == "mov")) {
    video.codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');  // Apple's players take no other.
  }

  double origin = seconds(plan.times.front());
  std::optional<Sound> sound;
  if (!plan.sound_source.empty()) {
    sound.emplace(plan.sound_source, muxer, plan.trim_start ? origin : -INFINITY,
                  plan.trim_end ? seconds(plan.times.back()) : INFINITY);
    for (const Jump& jump : plan.jumps) sound->add_jump(seconds(jump.stamp), seconds(jump.shift));
    if (!plan.trim_start) origin = std::min(origin, sound->start());
    sound->set_origin(origin);
  }
  muxer.start();

  const std::vector<std::int64_t> times = stream_times(plan, video, origin);
  const auto packet = av::own(av_packet_alloc());
  std::int64_t written = 0;
  for (const auto& path : plan.segments) {
    const SegmentFile segment(path);
    const std::int64_t first = written;
    for (const auto& entry : segment.entries()) {
      pulse.beat();
      // The n-th packet is decoded when the frame `delay` before the n-th is shown.
      const std::int64_t due = written++ - found.delay;
      if (sound) sound->advance(seconds(plan.times[std::max<std::int64_t>(due, 0)]));
      const std::int64_t frame = first + entry.frame;
      segment.read(entry, *packet);
      packet->pts = times[frame];
      packet->dts = due >= 0 ? times[due] : times[0] + due * (times[1] - times[0]);
      packet->duration = times[frame + 1] - times[frame];
      // MP4 takes a track's length from the packet decoded last, whichever frame that is.
      if (written + 1 == std::ssize(times)) packet->duration = times.back() - times[written - 1];
      muxer.write(video, *packet);
    }
  }
  if (sound) sound->advance(INFINITY);
  muxer.finish();
}

}  // namespace reelfeed
