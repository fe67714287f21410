#include "sink/metadata.hpp"

#include <fmt/core.h>
extern "C" {
#include <libavutil/timecode.h>
}

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <map>

#include "core/text.hpp"

namespace reelfeed {
namespace {

void copy_tags(const AVDictionary* from, AVDictionary*& to,
               std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const std::string value = tag_of(from, key); !value.empty()) set_tag(to, key, value);
  }
}

/// ISO 639-2 has two codes for some languages, and FFmpeg finds QuickTime's number by only one.
std::string quicktime_language(const std::string& code) {
  const std::map<std::string, std::string> known{{"cze", "ces"}, {"deu", "ger"}, {"ell", "gre"},
                                                 {"fas", "per"}, {"fre", "fra"}, {"isl", "ice"},
                                                 {"msa", "may"}, {"nld", "dut"}, {"rum", "ron"},
                                                 {"slo", "slk"}, {"swe", "sve"}, {"zho", "chi"}};
  return known.contains(code) ? known.at(code) : code;
}

bool is_font(const AVStream& stream) {
  const AVCodecID codec = stream.codecpar->codec_id;
  const std::string extension = extension_of(tag_of(stream.metadata, "filename"));
  return codec == AV_CODEC_ID_TTF || codec == AV_CODEC_ID_OTF || extension == ".ttf" ||
         extension == ".otf" || extension == ".ttc" ||
         tag_of(stream.metadata, "mimetype").find("font") != std::string::npos;
}

}  // namespace

void set_tag(AVDictionary*& tags, const char* key, const std::string& value) {
  if (av_dict_set(&tags, key, value.c_str(), 0) < 0) throw std::bad_alloc();
}

std::string tag_of(const AVDictionary* tags, const char* key) {
  const AVDictionaryEntry* entry = av_dict_get(tags, key, nullptr, 0);
  return entry ? entry->value : "";
}

void copy_file_tags(const AVFormatContext& source, Muxer& muxer) {
  AVDictionary*& tags = muxer.context().metadata;
  // Apple's editors have a name of their own for the title.
  const std::string title = tag_of(source.metadata, "com.apple.quicktime.title");
  if (!title.empty()) set_tag(tags, "title", title);
  copy_tags(source.metadata, tags, {"title", "creation_time"});
}

void copy_stream_tags(const AVStream& in, AVStream& out, const Muxer& muxer) {
  copy_tags(in.metadata, out.metadata, {"language", "handler_name"});
  if (std::string_view(muxer.context().oformat->name) == "mov") {
    set_tag(out.metadata, "language", quicktime_language(tag_of(in.metadata, "language")));
  }
  std::string title = tag_of(in.metadata, "title");
  if (title.empty()) title = tag_of(in.metadata, "name");  // Recent FFmpeg reads an MP4's title so.
  if (title.empty()) return;
  set_tag(out.metadata, "title", title);
  // Most players show this as the name of an MP4's track.
  if (muxer.is_mp4_or_quicktime()) set_tag(out.metadata, "handler_name", title);
}

void copy_timecode(const AVFormatContext& source, const AVStream& in, AVStream& out, double start) {
  std::string text = tag_of(in.metadata, "timecode");
  if (text.empty()) text = tag_of(source.metadata, "timecode");
  const auto whole = [](AVRational rate) { return rate.den > 0 ? std::lround(av_q2d(rate)) : 0; };
  const AVRational rate =
      av_timecode_check_frame_rate(in.avg_frame_rate) == 0 ? in.avg_frame_rate : in.r_frame_rate;
  if (text.size() < 11 || av_timecode_check_frame_rate(rate) < 0 ||
      av_timecode_check_frame_rate(out.avg_frame_rate) < 0)
    return;
  // Only multiples of 29.97 drop frame numbers, which a semicolon or a point marks.
  if (whole(rate) % 30 != 0) text[8] = ':';
  AVTimecode first{};
  if (av_timecode_init_from_string(&first, rate, text.c_str(), nullptr) < 0) return;
  if (in.start_time != AV_NOPTS_VALUE)
    start -= static_cast<double>(in.start_time) * av_q2d(in.time_base);
  const auto frames = static_cast<int>(std::clamp(start * av_q2d(rate) + 0.1, 0.0, 1e8));
  std::array<char, AV_TIMECODE_STR_SIZE> made{};
  first.flags |= AV_TIMECODE_FLAG_24HOURSMAX;
  text = av_timecode_make_string(&first, made.data(), frames);
  const long now = whole(out.avg_frame_rate);
  const bool may_drop = now % 30 == 0 && out.avg_frame_rate.den != 1;
  const long number = parse_number<long>(text.substr(9)).value_or(0);
  text = fmt::format("{}{}{:02}", text.substr(0, 8), may_drop ? text[8] : ':',
                     number * now / whole(rate));
  set_tag(out.metadata, "timecode", text);
}

void copy_chapters(const AVFormatContext& source, Muxer& muxer, double origin, double from,
                   double to) {
  AVFormatContext& target = muxer.context();
  const auto milliseconds = [&](double seconds) {
    return std::llround(1000 * (std::clamp(seconds, std::max(from, origin), to) - origin));
  };
  for (const AVChapter* in : std::span(source.chapters, source.nb_chapters)) {
    const double start = static_cast<double>(in->start) * av_q2d(in->time_base);
    const double end = std::max(start, static_cast<double>(in->end) * av_q2d(in->time_base));
    const bool is_marker = start == end && start >= from && start < to;
    if (milliseconds(start) == milliseconds(end) && !is_marker) continue;
    auto* out = static_cast<AVChapter*>(av_mallocz(sizeof(AVChapter)));
    int count = static_cast<int>(target.nb_chapters);
    if (!out || av_dynarray_add_nofree(&target.chapters, &count, out) < 0) {
      av_free(out);
      throw std::bad_alloc();
    }
    out->id = target.nb_chapters = count;
    out->time_base = {1, 1000};
    out->start = milliseconds(start);
    out->end = milliseconds(end);
    // An MP4 would leave out a chapter that has no title, but keeps one with an empty title.
    if (muxer.is_mp4_or_quicktime()) set_tag(out->metadata, "title", "");
    copy_tags(in->metadata, out->metadata, {"title"});
  }
}

std::vector<std::string> copy_fonts(const AVFormatContext& source, Muxer& muxer) {
  const bool has_attachments = std::string_view(muxer.context().oformat->name) == "matroska";
  std::vector<std::string> left_out;
  for (const AVStream* in : std::span(source.streams, source.nb_streams)) {
    const std::string name = tag_of(in->metadata, "filename");
    if (in->disposition & AV_DISPOSITION_ATTACHED_PIC) left_out.emplace_back("cover art");
    if (in->codecpar->codec_type != AVMEDIA_TYPE_ATTACHMENT) continue;
    if (!has_attachments || !is_font(*in) || name.empty()) {
      left_out.push_back(name);
      continue;
    }
    AVStream& out = muxer.add_stream();
    if (avcodec_parameters_copy(out.codecpar, in->codecpar) < 0) throw std::bad_alloc();
    set_tag(out.metadata, "mimetype", "application/octet-stream");
    copy_tags(in->metadata, out.metadata, {"filename", "mimetype", "title"});
  }
  return left_out;
}

}  // namespace reelfeed
