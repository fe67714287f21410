#include "media/video_index.hpp"

#include <algorithm>

#include "core/trace.hpp"
#include "media/losses.hpp"
#include "media/matroska_header.hpp"
#include "media/numbering.hpp"
#include "media/packet_reader.hpp"
#include "media/picture.hpp"
#include "media/sample_walk.hpp"
#include "media/software_codec.hpp"

namespace reelfeed {
namespace {

/// The pictures that lead an open group follow its key frame within this many packets.
constexpr std::size_t kLeadingReach = 34;

AVStream& select_video(Demuxer& demuxer, const VideoInput& input) {
  if (input.salvage) demuxer.tolerate_losses();
  demuxer.check_length();
  return demuxer.select_video(input.stream);
}

std::shared_ptr<Stream> describe(Demuxer& demuxer, AVStream& video, int number) {
  const AVCodecParameters& codec = *video.codecpar;
  check_frame_size(demuxer.file().path(), {codec.width, codec.height}, kMostVideoPixels);
  auto stream = std::make_shared<Stream>();
  stream->path = demuxer.file().path();
  stream->extent = demuxer.file().extent();
  stream->container = demuxer.container();
  stream->codec = avcodec_get_name(codec.codec_id);
  stream->id = video.id;
  stream->index = video.index;
  stream->number = number;
  stream->video_streams = demuxer.video_streams();
  stream->format = {.size = {codec.width, codec.height},
                    .colour = colour_of(codec),
                    .orientation = orientation_of(av::display_matrix(video))};
  stream->time_base = {video.time_base.num, video.time_base.den};
  if (video.sample_aspect_ratio.num > 0 && video.sample_aspect_ratio.den > 0) {
    stream->pixel_aspect = {video.sample_aspect_ratio.num, video.sample_aspect_ratio.den};
  }
  Size& size = stream->format.size;
  Margins& crop = stream->crop;
  if (stream->container == "mov") crop = demuxer.mp4_header().crop(video.id, size);
  if (stream->container == "matroska") crop = matroska_crop(demuxer.file(), number, size);
  size = {size.width - crop.left - crop.right, size.height - crop.top - crop.bottom};
  stream->extradata.assign(codec.extradata, codec.extradata + codec.extradata_size);
  stream->codec_tag = codec.codec_tag;
  stream->bits_per_coded_sample = codec.bits_per_coded_sample;
  if (codec.codec_id == AV_CODEC_ID_RAWVIDEO) stream->raw_pixel_format = codec.format;
  return stream;
}

TimeRules time_rules(Demuxer& demuxer, AVStream& video) {
  AVRational rate = av_guess_frame_rate(&demuxer.context(), &video, nullptr);
  if (rate.num <= 0 || rate.den <= 0) rate = {25, 1};
  const bool resets = demuxer.context().iformat->flags & AVFMT_TS_DISCONT;
  return {av_rescale_q(1, av_inv_q(rate), video.time_base),
          resets ? av_rescale_q(av::kLongestPauseSeconds, {1, 1}, video.time_base) : INT64_MAX};
}

FrameFormat format_shown(av::Handle<AVFrame> picture, const Stream& stream) {
  if (picture->data[0]) return to_frame(std::move(picture), stream).format;
  picture->width -= stream.crop.left + stream.crop.right;
  picture->height -= stream.crop.top + stream.crop.bottom;
  if (picture->width <= 0 || picture->height <= 0) {
    throw InputError(stream.path, "it crops more than the whole picture");
  }
  return format_of(*picture, stream);
}

/// Completes the stream's description from its first picture, which knows better than any header.
void adopt_format(Stream& stream, av::Handle<AVFrame> picture) {
  const AVRational aspect = picture->sample_aspect_ratio;
  if (stream.pixel_aspect.num == stream.pixel_aspect.den && aspect.num > 0 && aspect.den > 0) {
    stream.pixel_aspect = {aspect.num, aspect.den};
  }
  stream.format = format_shown(std::move(picture), stream);
  check_frame_size(stream.path, stream.format.size, kMostVideoPixels);
}

/// For decoders that give the whole coded picture.
void find_window(Stream& stream, const Bitstream& bitstream) {
  const auto window = bitstream.window();
  // libavcodec also crops H.264 to a slightly smaller size that the container states.
  stream.cropped = stream.crop != Margins() || bitstream.crops_corner() ||
                   (window && window->size != stream.format.size);
  if (!stream.cropped) return;
  if (window) {
    stream.corner = {window->corner.width + stream.crop.left,
                     window->corner.height + stream.crop.top};
  } else {
    stream.uniform = false;
  }
}

/// Decodes `count` packets from `first` on, come what may. A picture's `pts` counts from `first`.
/// The picture of a single packet may come without pixels.
void try_packets(const std::shared_ptr<Stream>& stream, std::span<const PacketFacts> facts,
                 std::size_t first, std::size_t count,
                 const SoftwareCodec::PictureHandler& on_picture) {
  Span span{stream, static_cast<std::int64_t>(first), {}, {0}, {}};
  for (const PacketFacts& packet : facts.subspan(first, std::min(count, facts.size() - first))) {
    if (packet.follows_loss) break;
    span.packets.push_back({packet.position, packet.size, 0});
  }
  if (span.packets.empty()) return;
  SoftwareCodec codec(*stream, {});
  PacketReader reader(span, false);
  if (count == 1 &&
      (stream->codec == "h264" || stream->codec == "hevc" || stream->codec == "vp9")) {
    if (auto picture = codec.preview(*reader.next())) {
      picture->pts = 0;
      on_picture(std::move(picture));
    }
  } else {
    while (const AVPacket* packet = reader.next()) codec.decode(packet, on_picture);
    codec.decode(nullptr, on_picture);
  }
  stream->reorder_depth = codec.reorder_depth();
}

/// Looks at the first key frame, for the format. Where the stream starts inside a group, or with
/// an open one, it decodes further, and hides the packets that give no picture.
bool try_start(const std::shared_ptr<Stream>& stream, std::span<PacketFacts> facts) {
  const std::size_t entry =
      std::ranges::find_if(facts, [](auto& p) { return p.entry != Entry::none; }) - facts.begin();
  if (entry == facts.size()) return false;
  // Of HEVC, some versions of libavcodec show what they make of pictures with no references.
  const std::size_t first = stream->codec == "hevc" ? entry : 0;
  const bool clean = entry == first && facts[entry].entry == Entry::closed;
  const std::size_t reach = clean ? 1 : kLeadingReach * (stream->split_fields ? 2 : 1);
  const std::size_t count = std::min(facts.size(), entry + reach);
  // A seek may fail to find what lies before the first key frame.
  const Access access = stream->access;
  if (access == Access::seek) stream->access = Access::sequential;

  std::vector<bool> seen(count);
  bool any = false;
  try_packets(stream, facts, first, count - first, [&](av::Handle<AVFrame> picture) {
    if (const std::size_t i = first + picture->pts; i < count) seen[i] = true;
    if (!std::exchange(any, true)) adopt_format(*stream, std::move(picture));
  });
  stream->access = access;
  for (std::size_t i = 0; i < count; ++i) {
    if (i < entry && seen[i]) return false;
    // Later packets that give nothing are damaged, which decoding them will report.
    if (facts[i].follows_loss || (facts[i].resets_order && i > entry)) break;
    if (!seen[i] && (i < entry || facts[i].order < facts[entry].order)) facts[i].shown = false;
  }
  return any && seen[entry];
}

bool is_uniform(const std::shared_ptr<Stream>& stream, std::span<const PacketFacts> facts) {
  constexpr int kMostFormats = 32;
  int formats = 0;
  bool uniform = true;
  for (std::size_t i = 1; uniform && i < facts.size(); ++i) {
    if (!facts[i].new_format) continue;
    if (facts[i].entry == Entry::none || ++formats > kMostFormats) return false;
    try_packets(stream, facts, i, 1, [&](av::Handle<AVFrame> picture) {
      FrameFormat format = format_shown(std::move(picture), *stream);
      format.size = stream->format.size;
      uniform = format == stream->format;
    });
  }
  return uniform;
}

std::optional<Index> index_by_packets(const VideoInput& input, ScanRules how, Pulse& pulse) {
  Demuxer demuxer(input.path, Demuxer::Probe::if_needed, input.extent,
                  how.walks_tables ? Demuxer::Tracks::video : Demuxer::Tracks::all);
  AVStream& video = select_video(demuxer, input);
  const auto stream = describe(demuxer, video, input.stream);
  std::optional<Scan> scan;
  try {
    scan = scan_packets(demuxer, video, *stream, how, pulse);
  } catch (const SampleWalk::Disagreement&) {
    return index_by_packets(input, {how.trust_times, how.salvage, false}, pulse);
  }
  if (!scan || !try_start(stream, scan->packets)) return std::nullopt;
  std::vector<PacketFacts>& facts = scan->packets;
  stream->uniform = is_uniform(stream, facts);
  find_window(*stream, scan->bitstream);
  const TimeRules rules = time_rules(demuxer, video);
  if (!stream->flaw.empty()) facts = bridge_losses(std::move(facts), stream->reorder_depth, rules);
  auto numbering = number_frames(facts);
  if (!numbering) return std::nullopt;

  // Times that never reorder, in a stream that says it may, can be those of decoding order.
  if (how.trust_times && stream->container == "mov" && numbering->reorder_depth == 0 &&
      stream->reorder_depth > 0) {
    // Where damage hides the bitstream's order, the times have to do.
    try {
      return index_by_packets({input.path, input.extent, input.stream},
                              {false, false, how.walks_tables}, pulse);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): decoding will report it.
    }
  }
  stream->reorder_depth = numbering->reorder_depth;
  if (stream->access == Access::sequential) numbering->starts.resize(1);
  auto [times, jumps] = frame_times(facts, numbering->packets, rules);
  return Index{stream,
               std::move(numbering->packets),
               std::move(numbering->starts),
               std::move(times),
               {},
               std::move(jumps)};
}

Index index_by_decoding(const VideoInput& input, Pulse& pulse) {
  Demuxer demuxer(input.path, Demuxer::Probe::if_needed, input.extent);
  AVStream& video = select_video(demuxer, input);
  const auto stream = describe(demuxer, video, input.stream);
  stream->access = Access::sequential;
  stream->counted = true;
  stream->reorder_depth = video.codecpar->video_delay;

  std::vector<std::int64_t> stamps;
  const auto on_picture = [&](av::Handle<AVFrame> picture) {
    check_frame_count(stream->path, std::ssize(stamps) + 1);
    stamps.push_back(picture->best_effort_timestamp);
    if (stamps.size() == 1) adopt_format(*stream, std::move(picture));
  };
  // One thread, as when the frames are fetched: only then is the count sure to be the same.
  SoftwareCodec codec(*stream, {});
  const auto packet = av::own(av_packet_alloc());
  std::int64_t last_duration = 0;
  std::int64_t packets = 0;
  const auto note_loss = [&] {
    const auto loss = demuxer.take_loss();
    if (!loss) return;
    if (stream->flaw.empty()) stream->flaw = loss->cause;
    auto& suspects = stream->suspect_packets;
    for (std::int64_t i = packets - std::max(loss->suspects, 1); i < packets; ++i) {
      if (suspects.empty() || i > suspects.back()) suspects.push_back(i);
    }
  };
  while (demuxer.read(*packet)) {
    pulse.beat();
    if (packet->stream_index != video.index || packet->size == 0) continue;
    last_duration = packet->duration;
    ++packets;
    note_loss();
    codec.decode(packet.get(), on_picture);
  }
  note_loss();
  codec.decode(nullptr, on_picture);
  auto [times, jumps] = repair_times(std::move(stamps), last_duration, time_rules(demuxer, video));
  return {stream, {}, {Start{}}, std::move(times), {}, std::move(jumps)};
}

}  // namespace

Index index_video(const VideoInput& input, Pulse& pulse) {
  const StageScope scope(Stage::index);
  auto index = index_by_packets(input, {.salvage = input.salvage}, pulse);
  if (!index) index = index_by_decoding(input, pulse);
  if (index->frames() == 0)
    throw InputError(input.path, "its video stream has no frame that decodes");
  return std::move(*index);
}

}  // namespace reelfeed
