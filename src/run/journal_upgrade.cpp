#include "run/journal_upgrade.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "media/bitstream.hpp"
#include "media/demuxer.hpp"
#include "media/image_file.hpp"
#include "media/mp4_header.hpp"
#include "media/sps.hpp"
#include "ops/geometry.hpp"
#include "reelfeed/error.hpp"
#include "sink/video_codecs.hpp"

namespace reelfeed {
namespace {

/// Version 1 did not composite transparent pixels.
bool may_have_alpha(const Stream& stream) {
  constexpr std::array kOpaque{"h264",  "hevc", "av1",     "mpeg1video", "mpeg2video", "mpeg4",
                               "mjpeg", "h263", "dvvideo", "msmpeg4v3",  "wmv2",       "wmv3",
                               "vc1",   "flv1", "theora",  "vp8",        "vp9"};
  return stream.alpha_layer || std::ranges::count(kOpaque, stream.codec) == 0;
}

/// Version 1 ignored the container's colour tags for some codecs.
bool may_owe_colour_to_container(const Stream& stream) {
  const FrameFormat& format = stream.format;
  const Matrix untagged = FrameFormat{.size = format.size}.matrix();
  const auto plain = [](Matrix m) { return m == Matrix::bt470bg ? Matrix::bt601 : m; };
  const bool always_bt601 = stream.codec == "vp8" || stream.codec == "mjpeg";
  return (stream.container_tags.matrix != ContainerTags().matrix &&
          plain(format.matrix()) != (always_bt601 ? Matrix::bt601 : plain(untagged))) ||
         (stream.container_tags.range == AVCOL_RANGE_JPEG && stream.codec != "mjpeg") ||
         (stream.container_tags.chroma_location > AVCHROMA_LOC_LEFT && stream.codec != "mjpeg");
}

/// Whether the image is opaque and, for a video, as large as the first. Version 1 stretched others.
bool is_plain_image(const std::string& file, const Stream& stream, bool for_video) try {
  std::vector<std::uint8_t> content;
  read_image(file, content);
  const std::string_view text(reinterpret_cast<const char*>(content.data()), content.size());
  constexpr std::size_t kPngColourType = 25;
  const bool opaque_png = text.starts_with("\x89PNG") && text.size() > kPngColourType &&
                          (content[kPngColourType] & 4) == 0 &&
                          text.substr(0, text.find("IDAT")).find("tRNS") == std::string::npos;
  if (!opaque_png && !is_jpeg(content)) return false;
  if (!for_video) return true;
  const auto format = plain_jpeg_format(content);
  return (format ? *format : decode_image(file, content).format).upright_size() ==
         stream.format.upright_size();
} catch (const InputError&) {
  return false;
}

/// Version 1 did not copy these to the output.
bool has_subtitles_or_chapters(const Stream& stream) {
  const Demuxer demuxer(stream.path, Demuxer::Probe::if_needed, stream.extent);
  const AVFormatContext& file = demuxer.context();
  return file.nb_chapters > 0 || av_dict_get(file.metadata, "title", nullptr, 0) ||
         std::any_of(file.streams, file.streams + file.nb_streams, [](const AVStream* other) {
           return other->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE;
         });
}

/// Version 1 filled such a pause with frames from the start of the track.
bool has_pause_after_an_edit(const Stream& stream) {
  if (stream.container != "mov") return false;
  const auto file = open_source(stream.path, stream.extent);
  return std::ranges::any_of(Mp4Header(*file).edits(stream.id), &Mp4Edit::is_pause);
}

/// Takes an SEI NAL unit without its header.
bool has_film_grain_message(Bytes payload) {
  constexpr std::size_t kFilmGrain = 19;
  const std::vector<std::uint8_t> plain = unescape(payload);
  std::size_t at = 0;
  const auto number = [&] {
    std::size_t sum = 0;
    while (at < plain.size()) {
      sum += plain[at];
      if (plain[at++] != 255) break;
    }
    return sum;
  };
  while (at < plain.size()) {
    if (number() == kFilmGrain) return true;
    const std::size_t size = number();
    at += size;
  }
  return false;
}

/// Version 1 applied the film grain of H.264 and HEVC, and stretched frames of another size to fit
/// a video. Only a stream with a single SPS is known to keep its size.
bool may_have_grain_or_be_stretched(const Stream& stream, bool for_video) try {
  const Bitstream bitstream(stream);
  if (!bitstream.reorders()) return for_video;
  const bool h264 = bitstream.codec() == Bitstream::Codec::h264;
  const std::size_t header = h264 ? 1 : 2;
  bool grain = false;
  std::set<std::string> sequence_sets;
  const auto note = [&](Bytes unit) {
    if (unit.size() <= header) return;
    const int type = h264 ? unit[0] & 31 : unit[0] >> 1 & 63;
    if (type == (h264 ? 6 : 39) && has_film_grain_message(unit.subspan(header))) grain = true;
    if (for_video && type == (h264 ? 7 : 33)) sequence_sets.emplace(unit.begin(), unit.end());
  };
  for (const Bytes unit : bitstream.extradata_units()) note(unit);

  Demuxer demuxer(stream.path, Demuxer::Probe::if_needed, stream.extent);
  const int index = demuxer.select_video(stream.number).index;
  for (const auto packet = av::own(av_packet_alloc()); demuxer.read(*packet);
       av_packet_unref(packet.get())) {
    if (packet->stream_index != index) continue;
    for (Bytes rest = av::bytes_of(*packet); !rest.empty();)
      note(take_unit(rest, bitstream.length_bytes()));
    if (grain || sequence_sets.size() > 1) return true;
    if (!for_video && (packet->flags & AV_PKT_FLAG_KEY) != 0) break;
    if (av_packet_get_side_data(packet.get(), AV_PKT_DATA_NEW_EXTRADATA, nullptr)) return true;
  }
  return false;
} catch (const InputError&) {
  return true;
}

bool is_encoded_as_before(const Settings& settings, const SourcePlan& plan) {
  constexpr std::array kSameDefaults{"libx264", "libx265", "libvpx-vp9", "libaom-av1", "libsvtav1"};
  const Stream& stream = *plan.index->stream;
  const VideoSettings& video = plan.address.video;
  const Geometry source = Geometry::of(stream.format, stream.pixel_aspect);
  return !settings.options.selection.fps && !keeps_source_format(video) &&
         std::ranges::count(kSameDefaults, video.encoder) > 0 && video.mastering == Mastering{} &&
         geometry_after(source, settings.ops, Medium::video).size ==
             geometry_after(source, settings.ops, Medium::array).size &&
         (!plan.index->images.empty() || !has_subtitles_or_chapters(stream));
}

}  // namespace

void match_to_job(History& history, const JobIdentity& job, const Settings& settings,
                  std::span<const Source> sources) {
  auto flags = history.job.settings;
  // These two flags now ask for what was the default in version 1.
  if (settings.keeps_hdr) flags["--hdr"] = "keep";
  if (settings.options.depth == 8 && job.settings.contains("--depth"))
    flags.emplace("--depth", "8");
  // Version 1 accepted --rate even where it had no effect.
  if (!settings.uses_times() ||
      std::ranges::all_of(sources, [](auto& s) { return s.images.empty(); }))
    flags["--rate"] = job.settings.at("--rate");
  // Version 1 knew a function only by its name.
  if (flags.contains("fn") && settings.function_name.starts_with(flags["fn"] + ", fn_version "))
    flags["fn"] = settings.function_name;
  if (flags != job.settings) return;

  std::multimap<std::pair<std::string, std::string>, int> unmatched;
  for (int i = 0; i < std::ssize(job.inputs); ++i)
    unmatched.emplace(std::pair(job.inputs[i].place, job.inputs[i].stamps), i);
  std::map<int, SourceHistory> matched;
  for (int old = 0; old < std::ssize(history.job.inputs); ++old) {
    const std::pair key(history.job.inputs[old].place, history.job.inputs[old].stamps);
    const auto match = unmatched.lower_bound(key);
    if (match == unmatched.end() || match->first != key) return;
    const int now = unmatched.extract(match).mapped();
    if (!history.sources.contains(old)) continue;
    matched[now] = history.sources[old];
    // Segments are named by the number of their source.
    if (now != old && settings.output.format == OutputFormat::video) matched[now].done.clear();
  }
  const std::set<std::string> given(settings.options.inputs.begin(), settings.options.inputs.end());
  for (const auto& entry : unmatched) {
    if (settings.shards > 1 || given.contains(sources[entry.second].name)) return;
  }
  history.job = job;
  history.sources = std::move(matched);
}

bool is_unchanged_since_version_1(const Settings& settings, const SourcePlan& plan) {
  const Stream& stream = *plan.index->stream;
  const bool for_video = settings.output.format == OutputFormat::video;
  const bool keeps_hdr = settings.keeps_hdr && !contains(settings.ops, Op::Kind::tonemap);
  if ((stream.format.colour.is_hdr() && !keeps_hdr) ||
      stream.pixel_aspect.num != stream.pixel_aspect.den ||
      stream.field_order != FieldOrder::progressive ||
      (for_video && !is_encoded_as_before(settings, plan))) {
    return false;
  }
  if (!plan.index->images.empty()) {
    return std::ranges::all_of(plan.frames, [&](std::int64_t frame) {
      return is_plain_image(plan.index->images[frame], stream, for_video);
    });
  }
  // Version 1 gave no numbers to frames that were lost to damage, and numbered a counted stream
  // differently if it starts inside a GOP. It counted all of MPEG-1, MPEG-2 and MPEG-4 part 2.
  const bool was_counted = stream.counted || stream.codec.starts_with("mpeg");
  return stream.flaw.empty() && !was_counted && !may_have_alpha(stream) &&
         !may_owe_colour_to_container(stream) && !has_pause_after_an_edit(stream) &&
         !may_have_grain_or_be_stretched(stream, for_video);
}

}  // namespace reelfeed
