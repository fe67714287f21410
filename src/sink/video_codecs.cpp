#include "sink/video_codecs.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <map>

#include "core/text.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

bool is_x264_or_x265(const std::string& encoder) {
  return encoder == "libx264" || encoder == "libx264rgb" || encoder == "libx265";
}

/// The package reelfeed-x264 holds FFmpeg's own wrappers for x264 and x265, built apart from the
/// wheel's libavcodec. It is found by the run path, and loads only with the libavcodec of its
/// build.
const AVCodec* encoder_in_extra(const std::string& name) {
  void* extra = dlopen("libreelfeed_x264.so", RTLD_NOW | RTLD_LOCAL);
  if (!extra) return nullptr;
  return static_cast<const AVCodec*>(dlsym(extra, ("ff_" + name + "_encoder").c_str()));
}

const AVCodec* encoder_or_null(const std::string& name) {
  const AVCodec* encoder = avcodec_find_encoder_by_name(name.c_str());
  if (!encoder && is_x264_or_x265(name)) return encoder_in_extra(name);
  return encoder && encoder->type == AVMEDIA_TYPE_VIDEO ? encoder : nullptr;
}

bool encodes_any(const std::string& encoder, std::initializer_list<AVCodecID> codecs) {
  return std::ranges::count(codecs, find_encoder(encoder).id) > 0;
}

bool container_takes(const std::string& extension, const std::string& encoder) {
  // FFmpeg lists these for QuickTime, then refuses to write the header.
  if (extension == ".mov" &&
      encodes_any(encoder, {AV_CODEC_ID_VP8, AV_CODEC_ID_VP9, AV_CODEC_ID_AV1})) {
    return false;
  }
  const AVCodecID codec = find_encoder(encoder).id;
  // Matroska would not state the depth, which its decoder needs.
  if (codec == AV_CODEC_ID_QTRLE) return extension == ".mov";
  const AVOutputFormat* container = av_guess_format(nullptr, ("a" + extension).c_str(), nullptr);
  if (!container) return false;
  if (avformat_query_codec(container, codec, FF_COMPLIANCE_NORMAL) == 1) return true;
  // Matroska and QuickTime also take a codec by its tag in AVI or MOV, which FFmpeg does not list.
  const std::array<const AVCodecTag*, 3> tags{avformat_get_riff_video_tags(),
                                              avformat_get_mov_video_tags(), nullptr};
  return (extension == ".mkv" || extension == ".mov") && is_intermediate(encoder) &&
         av_codec_get_tag(tags.data(), codec) != 0;
}

}  // namespace

std::string choose_encoder(const std::string& codec, const std::string& file) {
  const std::string extension = extension_of(file);
  const std::string wanted = !codec.empty() ? codec : extension == ".webm" ? "vp9" : "h264";
  const std::map<std::string, std::string> by_codec{
      {"h264", has_encoder("libx264") || !has_encoder("libopenh264") ? "libx264" : "libopenh264"},
      {"hevc", "libx265"},
      {"h265", "libx265"},
      {"vp9", "libvpx-vp9"},
      {"av1", has_encoder("libsvtav1") ? "libsvtav1" : "libaom-av1"},
      {"dnxhr", "dnxhd"}};
  std::string name = by_codec.contains(wanted) ? by_codec.at(wanted) : wanted;
  if (!container_takes(extension, name)) {
    const char* other = container_takes(".mkv", name)   ? ".mkv, or "
                        : container_takes(".mov", name) ? ".mov, or "
                                                        : "";
    throw UsageError(fmt::format("a {} file cannot hold {}; use {}another --codec", extension,
                                 avcodec_get_name(find_encoder(name).id), other));
  }
  return name;
}

bool has_encoder(const std::string& name) { return encoder_or_null(name) != nullptr; }

const AVCodec& find_encoder(const std::string& name) {
  if (const AVCodec* encoder = encoder_or_null(name)) return *encoder;
  if (is_x264_or_x265(name)) {
    throw UsageError(
        fmt::format("this needs {}, which is not installed; {}", name, how_to_get_x264()));
  }
  if (name == "copy") throw UsageError("copy is no encoder; to cut without encoding, give --copy");
  throw UsageError(fmt::format(
      "this FFmpeg has no video encoder '{}'; 'reelfeed doctor' lists those that it has", name));
}

std::string how_to_get_x264() {
  if (!std::string_view(av_version_info()).ends_with("-reelfeed")) {
    return "build reelfeed with an FFmpeg that has x264 and x265";
  }
  return "pip install 'reelfeed[x264]' adds x264 and x265";
}

void refuse_for_openh264(const std::string& what) {
  throw UsageError(fmt::format("{} needs x264, and the encoder is OpenH264; {}", what,
                               has_encoder("libx264") ? "use --codec h264" : how_to_get_x264()));
}

bool is_nvenc(const std::string& encoder) { return encoder.ends_with("_nvenc"); }

bool is_intermediate(const std::string& encoder) {
  const int properties = avcodec_descriptor_get(find_encoder(encoder).id)->props;
  return (properties & AV_CODEC_PROP_INTRA_ONLY) || !(properties & AV_CODEC_PROP_LOSSY) ||
         encoder == "vc2" || encoder == "cfhd";
}

bool keeps_source_format(const VideoSettings& settings) {
  return settings.crf == 0 || is_intermediate(settings.encoder);
}

bool takes_odd_sizes(const std::string& encoder) {
  return !encodes_any(encoder, {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_UTVIDEO,
                                AV_CODEC_ID_HUFFYUV, AV_CODEC_ID_FFVHUFF, AV_CODEC_ID_MAGICYUV}) &&
         !is_nvenc(encoder);
}

bool can_mark_range(const std::string& encoder, const std::string& extension) {
  // The decoders of these ignore the container. QuickTime has no field for the range.
  if (encodes_any(encoder, {AV_CODEC_ID_PRORES, AV_CODEC_ID_DNXHD, AV_CODEC_ID_MAGICYUV,
                            AV_CODEC_ID_PNG, AV_CODEC_ID_MPEG2VIDEO})) {
    return false;
  }
  return extension != ".mov" || encodes_any(encoder, {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC});
}

bool can_mark_fields(const VideoSettings& settings) {
  const std::string& encoder = settings.encoder;
  // Each field needs whole rows of chroma. Recent GPUs have no field coding, so NVENC is left out.
  if (settings.format.size.height % (2 << settings.format.chroma_shift_y) != 0) return false;
  if (encoder.starts_with("libx264") || encoder == "mpeg2video") return true;
  // DNxHR is progressive only, and readers take the others' marking for fields stored one by one.
  return is_intermediate(encoder) &&
         !encodes_any(encoder, {AV_CODEC_ID_DNXHD, AV_CODEC_ID_MJPEG, AV_CODEC_ID_JPEG2000,
                                AV_CODEC_ID_DIRAC, AV_CODEC_ID_CFHD, AV_CODEC_ID_SPEEDHQ});
}

}  // namespace reelfeed
