#include "media/video_index.hpp"

#include <algorithm>

#include "core/trace.hpp"
#include "media/counted_index.hpp"
#include "media/losses.hpp"
#include "media/mpeg_index.hpp"
#include "media/packet_reader.hpp"
#include "media/seek_points.hpp"
#include "media/software_codec.hpp"
#include "media/stream_description.hpp"

namespace reelfeed {
namespace {

/// The leading pictures of an open GOP follow its key frame within this many packets.
constexpr std::size_t kLeadingReach = 34;

/// Finds the cropping window, for decoders that give the whole coded picture.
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

/// Decodes `count` packets from `first` on, ignoring errors. A picture's `pts` counts from `first`.
/// The picture of a single packet may come without pixels.
void try_packets(const std::shared_ptr<Stream>& stream, std::span<const PacketFacts> facts,
                 std::size_t first, std::size_t count,
                 const SoftwareCodec::PictureHandler& on_picture) {
  Span span{stream, static_cast<std::int64_t>(first), {}, {0}, {}};
  for (const PacketFacts& packet : facts.subspan(first, std::min(count, facts.size() - first))) {
    if (packet.follows_loss && !span.packets.empty()) break;
    span.packets.push_back({packet.position, packet.size, 0});
  }
  if (span.packets.empty()) return;
  SoftwareCodec codec(*stream, {});
  PacketReader reader(span, Skip::nothing);
  // Only a decoded picture tells which field of an H.264 frame has the lower order count.
  const bool woven = stream->field_order != FieldOrder::progressive && !stream->split_fields;
  if (count == 1 &&
      ((stream->codec == "h264" && !woven) || stream->codec == "hevc" || stream->codec == "vp9")) {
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

enum class Trial { works, no_picture, unpredictable };

/// Looks at the key frame `entry`, for the format. Where the stream starts inside a GOP, or with an
/// open one, it decodes further, and lists the leading pictures that the decoder does not show.
Trial try_start(const std::shared_ptr<Stream>& stream, std::span<const PacketFacts> facts,
                std::size_t entry, std::vector<std::size_t>& unshown) {
  const bool damaged = std::ranges::any_of(facts.first(entry + 1), [](const PacketFacts& packet) {
    return packet.unreadable || packet.follows_loss;
  });
  // For HEVC, some versions of libavcodec output pictures whose references are missing.
  const std::size_t first = damaged || stream->codec == "hevc" ? entry : 0;
  const bool clean = entry == first && facts[entry].entry == Entry::closed;
  const std::size_t reach = clean ? 1 : kLeadingReach * (stream->split_fields ? 2 : 1);
  const std::size_t count = std::min(facts.size(), entry + reach);
  // A seek may fail to find what lies before the first key frame.
  const Access access = stream->access;
  if (access == Access::seek && first == 0) stream->access = Access::sequential;

  std::vector<bool> seen(count);
  bool any = false;
  try_packets(stream, facts, first, count - first, [&](av::Handle<AVFrame> picture) {
    if (const std::size_t i = first + picture->pts; i < count) seen[i] = true;
    if (!std::exchange(any, true)) adopt_picture(*stream, std::move(picture));
  });
  stream->access = access;
  for (std::size_t i = 0; i < entry; ++i) {
    if (seen[i]) return Trial::unpredictable;
  }
  if (!seen[entry]) return Trial::no_picture;
  // Other packets that give nothing are damaged, which decoding them will report.
  for (std::size_t i = entry + 1; i < count && !facts[i].follows_loss && !facts[i].resets_order;
       ++i) {
    if (!seen[i] && facts[i].order < facts[entry].order) unshown.push_back(i);
  }
  return Trial::works;
}

/// The first key frame that decodes, or nothing if only a full decode can tell. Those before it are
/// marked as unreadable.
std::optional<std::size_t> find_entry(const std::shared_ptr<Stream>& stream,
                                      std::span<PacketFacts> facts,
                                      std::vector<std::size_t>& unshown) {
  constexpr int kMostTrials = 8;
  int trials = 0;
  for (std::size_t i = 0; i < facts.size() && trials < kMostTrials; ++i) {
    if (facts[i].entry == Entry::none) continue;
    const Trial trial = try_start(stream, facts, i, unshown);
    if (trial == Trial::works) return i;
    // libavcodec may hold back the picture at an undamaged recovery point.
    if (trial == Trial::unpredictable || facts[i].may_show_nothing) break;
    facts[i].entry = Entry::none;
    facts[i].unreadable = true;
    ++trials;
  }
  return std::nullopt;
}

bool is_uniform(const std::shared_ptr<Stream>& stream, std::span<const PacketFacts> facts,
                std::size_t entry) {
  constexpr int kMostFormats = 32;
  int formats = 0;
  bool uniform = true;
  for (std::size_t i = entry + 1; uniform && i < facts.size(); ++i) {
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

std::optional<Index> index_by_packets(const VideoInput& input, ScanRules how, CancelToken& cancel) {
  Demuxer demuxer(input.path, Demuxer::Probe::if_needed, input.extent);
  AVStream& video = select_video(demuxer, input);
  const auto stream = describe_stream(demuxer, video, input.stream);
  if (stream->alpha_layer) return std::nullopt;  // Only a demuxer gives a packet's side data.
  if (mpeg_syntax(*stream) != MpegSyntax::none) return index_mpeg(demuxer, video, stream, cancel);
  auto scan = scan_packets(demuxer, video, *stream, how, cancel);
  if (!scan) return std::nullopt;
  adopt_headers(*stream, scan->bitstream, video);
  std::vector<PacketFacts>& facts = scan->packets;
  std::vector<std::size_t> unshown;
  const auto entry = find_entry(stream, facts, unshown);
  if (!entry) return std::nullopt;
  adopt_square_pixels(*stream, video);
  const int first_depth = stream->reorder_depth;
  stream->uniform = is_uniform(stream, facts, *entry);
  // Which pictures are then dropped is up to the decoder.
  if (scan->drops_prior && std::max(first_depth, stream->reorder_depth) > 0) return std::nullopt;
  find_window(*stream, scan->bitstream);
  const TimeRules rules = settle_times(demuxer, video, *stream, facts);
  if (const auto lost = find_lost_start(demuxer, video, facts, *entry, rules)) {
    note_flaw(*stream, input.salvage, lost->cause);
    facts = bridge_start(std::move(facts), *entry, *lost, rules);
  } else {
    for (std::size_t i = 0; i < *entry; ++i) facts[i].shown = false;
    for (const std::size_t i : unshown) facts[i].shown = false;
  }
  // A demuxer would have to give the packets, which bridging replaces.
  if (!stream->flaw.empty() && stream->access == Access::sequential) return std::nullopt;
  if (!stream->flaw.empty()) facts = bridge_losses(std::move(facts), stream->reorder_depth, rules);
  auto numbering = number_frames(facts);
  if (!numbering) return std::nullopt;

  // If the PTS never reorder though the stream says that it may, they can be in decoding order.
  if (how.trust_times && stream->container == "mov" && numbering->reorder_depth == 0 &&
      stream->reorder_depth > 0) {
    // Where damage hides the POC, the PTS have to do.
    try {
      return index_by_packets({input.path, input.extent, input.stream}, {.trust_times = false},
                              cancel);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): decoding will report it.
    }
  }
  stream->reorder_depth = numbering->reorder_depth;
  auto [times, jumps] = frame_times(facts, numbering->packets, rules);
  Index index{stream,
              std::move(numbering->packets),
              std::move(numbering->starts),
              std::move(times),
              {},
              std::move(jumps)};
  if (stream->access == Access::sequential) add_seek_points(index, facts);
  return index;
}

int best_stream(const VideoInput& input) {
  // The choice needs probing, which is slow, so that is skipped if there is only one stream.
  if (Demuxer(input.path, Demuxer::Probe::if_needed, input.extent).video_streams() < 2) return 0;
  const Demuxer demuxer(input.path, Demuxer::Probe::always, input.extent);
  AVFormatContext& context = demuxer.context();
  const AVCodec* decoder = nullptr;
  const int best = av_find_best_stream(&context, AVMEDIA_TYPE_VIDEO, -1, -1, &decoder, 0);
  if (best < 0 || context.streams[best]->disposition & AV_DISPOSITION_ATTACHED_PIC) return 0;
  return static_cast<int>(
      std::count_if(context.streams, context.streams + best, [](const AVStream* stream) {
        return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
               !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC);
      }));
}

}  // namespace

Index index_video(const VideoInput& input, CancelToken& cancel) {
  if (input.stream == kBestStream) {
    return index_video({input.path, input.extent, best_stream(input), input.salvage}, cancel);
  }
  const StageScope scope(Stage::index);
  auto index = index_by_packets(input, {.salvage = input.salvage}, cancel);
  if (!index) index = index_by_decoding(input, cancel);
  if (index->frames() == 0)
    throw InputError(input.path, "its video stream has no frame that decodes");
  return std::move(*index);
}

}  // namespace reelfeed
