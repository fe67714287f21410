#include "audio/edit_list.hpp"

#include <algorithm>
#include <cmath>

#include "media/codec_delay.hpp"

namespace reelfeed {
namespace {

/// From `from` on the clock of the edit lists, the frames have times that are `shift` later. The
/// first of them has the time `first_frame`.
struct FrameShift {
  double from = -INFINITY;
  double shift = 0;
  double first_frame = -INFINITY;
};

/// Empty if the video has other frames than its edits show, as after damage.
std::vector<FrameShift> frame_shifts(Mp4Header& header, const Index& video) {
  if (video.frames() <= 0) return {};
  const std::vector<Mp4Edit> edits = header.edits(video.stream->id);
  const std::vector<std::int64_t> times = header.sample_times(video.stream->id);
  const auto seconds = [&](std::int64_t ticks) {
    return static_cast<double>(ticks) * video.stream->time_base.value();
  };
  std::vector<FrameShift> shifts;
  std::int64_t frame = 0;
  for (const Mp4Edit& edit : edits) {
    const std::span<const std::int64_t> shown = edit.samples_of(times);
    const std::int64_t count = std::ssize(shown);
    if (edit.is_pause() || count == 0) continue;
    if (frame + count > video.frames()) return {};
    // An edit that starts before all frames only overlooks the delay of their reordering.
    const std::int64_t media = std::max(edit.media, times.front());
    // The frames at the ends of an edit may have had their times repaired.
    const std::int64_t stated = edit.start + shown[count / 2] - media;
    const double shift = seconds(video.times[frame + count / 2]) - seconds(stated);
    shifts.push_back(frame == 0
                         ? FrameShift{.shift = shift}
                         : FrameShift{seconds(edit.start), shift, seconds(video.times[frame])});
    frame += count;
  }
  if (frame != video.frames()) shifts.clear();
  return shifts;
}

/// Cuts off what overlaps the last edit, and joins the two if one goes on where the other ends.
void append_edit(std::vector<SoundEdit>& edits, SoundEdit edit) {
  constexpr double kSameTime = 1e-6;
  if (!edits.empty() && edit.start < edits.back().end) {
    edit.media += edits.back().end - edit.start;
    edit.start = edits.back().end;
  }
  if (edit.end <= edit.start) return;
  if (!edits.empty()) {
    SoundEdit& last = edits.back();
    if (edit.start - last.end < kSameTime &&
        std::abs(edit.media - edit.start - (last.media - last.start)) < kSameTime) {
      last.end = edit.end;
      return;
    }
  }
  edits.push_back(edit);
}

}  // namespace

bool has_several_edits(Demuxer& demuxer, const AVStream& audio, const Index& video) {
  if (demuxer.container() != "mov") return false;
  Mp4Header& header = demuxer.mp4_header();
  return header.edits(audio.id).size() > 1 ||
         (video.frames() > 0 && header.edits(video.stream->id).size() > 1);
}

std::vector<SoundEdit> sound_edits(Demuxer& demuxer, const AVStream& audio, const Index& video) {
  std::vector<FrameShift> shifts = frame_shifts(demuxer.mp4_header(), video);
  if (shifts.empty())
    shifts.push_back({.shift = video.frames() > 0 ? sound_shift(demuxer, audio, video) : 0});
  shifts.push_back({.from = INFINITY, .first_frame = INFINITY});
  std::vector<Mp4Edit> stated = demuxer.mp4_header().edits(audio.id);
  if (stated.empty()) stated.push_back({.duration = Mp4Edit::kLongest});

  const double origin = static_cast<double>(video.times[0]) * video.stream->time_base.value();
  const double tick = av_q2d(audio.time_base);
  std::vector<SoundEdit> edits;
  for (const Mp4Edit& edit : stated) {
    if (edit.is_pause()) continue;
    const double start = static_cast<double>(edit.start) * tick;
    const double end = start + static_cast<double>(edit.duration) * tick;
    for (auto frames = std::ranges::upper_bound(shifts, start, {}, &FrameShift::from) - 1;
         frames->from < end; ++frames) {
      const FrameShift& next = frames[1];
      const double from = std::max(start, frames->from);
      const double to = std::min(std::min(end, next.from) + frames->shift, next.first_frame);
      append_edit(edits, {from + frames->shift - origin, to - origin,
                          static_cast<double>(edit.media) * tick + from - start});
    }
  }
  return edits;
}

AudioIndex apply_edits(const AudioIndex& track, std::span<const SoundEdit> edits,
                       const std::string& path) {
  constexpr double kLongestPreRoll = 1;
  constexpr double kFarthest = 1e10;
  AudioIndex result{.sections = {}, .bytes = {.pieces = {}, .kept = track.bytes.kept}};
  std::vector<BytePiece>& pieces = result.bytes.pieces;
  std::size_t packets = 0;
  for (const SoundEdit& edit : edits) {
    for (const AudioSection& whole : track.sections) {
      const auto samples = [&](double seconds) {
        return std::llround(std::clamp(seconds, -kFarthest, kFarthest) * whole.rate);
      };
      const std::int64_t shift = samples(edit.start - edit.media);
      const std::int64_t from = samples(edit.start) - shift;
      const std::int64_t to = samples(edit.end) - shift;
      const auto first = std::ranges::upper_bound(whole.packets, from - samples(kLongestPreRoll),
                                                  {}, &AudioPacket::end);
      const auto end = std::ranges::lower_bound(whole.packets, to, {}, &AudioPacket::start);
      if (first >= end) continue;
      packets += end - first;
      check_audio_packets(path, std::max(packets, pieces.size()));
      // A section of its own gives each edit a new decoder.
      AudioSection& section = result.sections.emplace_back(
          AudioSection{whole.codec, whole.rate, whole.packet_samples, {first, end}});
      for (AudioPacket& packet : section.packets) {
        const std::int64_t start = std::max(packet.start, from);
        const std::int64_t length = std::max<std::int64_t>(std::min(packet.end(), to) - start, 0);
        if (length > 0) packet.skip += static_cast<std::int32_t>(start - packet.start);
        packet.start = start + shift;
        packet.length = static_cast<std::int32_t>(length);
        const auto own = std::span(track.bytes.pieces).subspan(packet.first_piece, packet.pieces);
        packet.first_piece = static_cast<std::uint32_t>(pieces.size());
        pieces.insert(pieces.end(), own.begin(), own.end());
      }
    }
  }
  return result;
}

}  // namespace reelfeed
