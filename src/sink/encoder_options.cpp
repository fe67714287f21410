#include "sink/encoder_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/arithmetic.hpp"
#include "media/ffmpeg.hpp"
#include "reelfeed/error.hpp"
#include "sink/video_codecs.hpp"

namespace reelfeed {
namespace {

using OptionMap = std::map<std::string, std::string>;

bool is_libvpx_or_libaom(const std::string& encoder) {
  return encoder.starts_with("libvpx") || encoder.starts_with("libaom");
}

std::string bit_rate(const VideoSettings& settings, double bits_per_pixel) {
  const double pixels = static_cast<double>(settings.format.size.area()) * settings.rate.value();
  return std::to_string(std::llround(std::clamp(bits_per_pixel * pixels, 2e5, 2e9)));
}

/// The default quality for encoders that lack `--crf`, which would otherwise aim at one low bit
/// rate for every size.
OptionMap default_quality(const VideoSettings& settings) {
  constexpr std::array kByQuantiser{"mpeg1video", "mpeg2video", "mpeg4",   "libxvid", "msmpeg4",
                                    "msmpeg4v2",  "mjpeg",      "speedhq", "h263",    "h263p",
                                    "h261",       "flv",        "wmv1",    "wmv2",    "rv10",
                                    "rv20",       "snow",       "svq1",    "asv1",    "asv2"};
  const auto quantiser = [](int value) {
    return OptionMap{{"flags", "+qscale"},
                     {"global_quality", std::to_string(value * FF_QP2LAMBDA)}};
  };
  const std::string& encoder = settings.encoder;
  if (std::ranges::count(kByQuantiser, encoder) > 0) return quantiser(2);
  if (encoder == "libtheora") return quantiser(8);  // Of 10, which is its best.
  if (encoder == "vc2") return {{"b", bit_rate(settings, settings.format.depth)}};
  const bool by_itself = encoder.starts_with("libx26") || encoder == "libsvtav1" ||
                         encoder == "librav1e" || encoder == "libvvenc" || is_intermediate(encoder);
  return by_itself ? OptionMap{} : OptionMap{{"b", bit_rate(settings, 0.25)}};
}

OptionMap quality_options(const VideoSettings& settings) {
  const std::string& encoder = settings.encoder;
  const auto level = [&](double usual) {
    return fmt::format("{}", settings.crf < 0 ? usual : settings.crf);
  };
  const auto require_range = [&](double least, double most, const char* range) {
    if (settings.crf < 0 || (settings.crf >= least && settings.crf <= most)) return;
    throw UsageError(
        fmt::format("{} does not take --crf {}; give {}", encoder, settings.crf, range));
  };
  if (is_nvenc(encoder)) {
    // To NVENC, a `cq` of 0 means that it chooses.
    if (settings.crf == 0) return {{"tune", "lossless"}, {"b", "0"}};
    require_range(1, encoder == "av1_nvenc" ? 63 : 51, "0 for lossless, or 1 to 51");
    return {{"rc", "vbr"}, {"cq", level(23)}, {"b", "0"}};
  }
  if (encoder == "libopenh264") {
    // It would raise a lower quantiser to 12.
    if (settings.crf >= 0 && settings.crf < 12) refuse_for_openh264("H.264 with --crf below 12");
    require_range(12, 51, "12 to 51");
    // It has no constant quality, so its rate control is held to one quantiser.
    const auto quantiser = std::to_string(std::lround(settings.crf < 0 ? 23 : settings.crf));
    return {{"qmin", quantiser}, {"qmax", quantiser}};
  }
  // VP8 has only constrained quality, and its default limit is 256 kb/s.
  if (encoder == "libvpx") {
    require_range(4, 63, "4 to 63");
    return {{"crf", level(10)}, {"b", bit_rate(settings, 2)}};
  }
  if (settings.crf == 0) {
    if (encoder.starts_with("libx264")) return {{"qp", "0"}};  // Above 8 bits, crf 0 is lossy.
    if (encoder == "libvpx-vp9") return {{"lossless", "1"}, {"crf", "0"}, {"b", "0"}};
    if (encoder == "libaom-av1") return {{"aom-params", "lossless=1"}, {"crf", "0"}, {"b", "0"}};
  }
  if (is_libvpx_or_libaom(encoder)) return {{"crf", level(31)}, {"b", "0"}};
  if (settings.crf < 0) return default_quality(settings);
  if (encoder.starts_with("libx26")) require_range(0, 51, "0 for lossless, or up to 51");
  if (encoder == "libsvtav1") require_range(1, 63, "1 to 63, or use libaom-av1 for lossless");
  return {{"crf", level(0)}, {"b", "0"}};
}

OptionMap preset_options(const VideoSettings& settings) {
  // x264 and x265 print their own list when they refuse a name.
  constexpr std::array kX264Presets{"ultrafast", "superfast", "veryfast", "faster",   "fast",
                                    "medium",    "slow",      "slower",   "veryslow", "placebo"};
  const std::string& encoder = settings.encoder;
  const std::string& preset = settings.preset;
  // libaom's own default is its slowest speed but one.
  if (is_libvpx_or_libaom(encoder)) return {{"cpu-used", preset.empty() ? "4" : preset}};
  if (preset.empty()) return {};
  if (encoder == "libopenh264") refuse_for_openh264("--preset");
  if (encoder.starts_with("libx26") && std::ranges::count(kX264Presets, preset) == 0) {
    throw UsageError(fmt::format(
        "{} has no preset '{}'; use ultrafast, superfast, veryfast, faster, fast, medium, slow, "
        "slower or veryslow",
        encoder, preset));
  }
  return {{"preset", preset}};
}

/// HDR metadata as parameters for x264, x265 or SVT-AV1. SVT-AV1 takes fractions, not integer
/// units.
std::string mastering_parameters(const Mastering& mastering, const char* display_name,
                                 const char* light_name, bool as_fractions = false) {
  const auto number = [&](std::int64_t value, double units) {
    return as_fractions ? fmt::format("{:.5f}", static_cast<double>(value) / units)
                        : std::to_string(value);
  };
  const auto point = [&](int first) {
    return fmt::format("({},{})", number(mastering.chromaticities[first], 50000),
                       number(mastering.chromaticities[first + 1], 50000));
  };
  std::string text;
  if (mastering.chromaticities[0] > 0 && mastering.max_luminance > 0) {
    text = fmt::format(":{}=G{}B{}R{}WP{}L({},{})", display_name, point(2), point(4), point(0),
                       point(6), number(mastering.max_luminance, 10000),
                       number(mastering.min_luminance, 10000));
  }
  if (mastering.max_content_light > 0 || mastering.max_average_light > 0) {
    text += fmt::format(":{}={},{}", light_name, mastering.max_content_light,
                        mastering.max_average_light);
  }
  return text;
}

/// Keeps the encoder from adding key frames of its own to those that VideoEncoder forces.
void fix_gop(const VideoSettings& settings, OptionMap& options) {
  const std::string& encoder = settings.encoder;
  options["g"] = std::to_string(settings.gop);
  if (encoder.starts_with("libx264")) {
    options["x264-params"] += ":scenecut=0";
  } else if (encoder == "libx265") {
    options["x265-params"] += ":scenecut=0";
  } else if (is_libvpx_or_libaom(encoder)) {
    options["keyint_min"] = options["g"];
  } else if (is_nvenc(encoder)) {
    options["no-scenecut"] = "1";
  } else if (encoder != "libsvtav1") {
    options["sc_threshold"] = "1000000000";  // This is how FFmpeg's own encoders are told.
  }
}

OptionMap other_options(const VideoSettings& settings, int threads, std::optional<int> gpu) {
  const std::string& encoder = settings.encoder;
  const FrameFormat& format = settings.format;
  // VideoEncoder forces the key frames. This GOP size is for encoders that ignore that.
  OptionMap options{{"g", std::to_string(is_intermediate(encoder) ? 1 : 2 * kKeyInterval)},
                    {"forced-idr", "1"}};
  if (settings.field_order != FieldOrder::progressive) {
    options["flags"] = is_intermediate(encoder) ? "+ildct" : "+ildct+ilme";
  }
  if (encoder.starts_with("libx264")) {
    // Without cpu-independent, the AVX-512 code for the macroblock tree gives other bytes from run
    // to run.
    options["x264-params"] = "stitchable=1:cpu-independent=1" +
                             mastering_parameters(settings.mastering, "mastering-display", "cll");
    if (settings.field_order == FieldOrder::bottom_first) options["x264-params"] += ":bff=1";
  } else if (encoder == "libx265") {
    options["x265-params"] =
        fmt::format("log-level=none:info=0:open-gop=0:pools={}:frame-threads={}{}{}", threads,
                    std::clamp(threads / 4, 1, 4), settings.crf == 0 ? ":lossless=1" : "",
                    mastering_parameters(settings.mastering, "master-display", "max-cll"));
  } else if (encoder == "libsvtav1") {
    options["svtav1-params"] = fmt::format(
        "lp={}{}", threads,
        mastering_parameters(settings.mastering, "mastering-display", "content-light", true));
  } else if (encoder == "libopenh264") {
    // Its sizes are from one macroblock to the 36,864 of level 5.2.
    const Size size = format.size;
    if (std::min(size.width, size.height) < 16 ||
        divide_up(size.width, 16) * divide_up(size.height, 16) > 36864) {
      refuse_for_openh264(fmt::format("H.264 of {}x{}", size.width, size.height));
    }
    options["profile"] = "high";  // By default it does not use CABAC.
  } else if (is_libvpx_or_libaom(encoder)) {
    options["row-mt"] = "1";
  } else if (encoder == "dnxhd") {
    // DNxHD proper has only a few sizes and rates.
    options["profile"] = format.chroma_shift_x == 0 ? "dnxhr_444"
                         : format.depth > 8         ? "dnxhr_hqx"
                                                    : "dnxhr_hq";
  } else if (is_nvenc(encoder) && gpu) {
    options["gpu"] = std::to_string(*gpu);
  }
  if (settings.gop > 0) fix_gop(settings, options);
  if (!settings.x264_parameters.empty()) options["x264-params"] += ":" + settings.x264_parameters;
  return options;
}

}  // namespace

EncoderOptions encoder_options(const VideoSettings& settings, int threads, std::optional<int> gpu) {
  return {quality_options(settings), preset_options(settings),
          other_options(settings, threads, gpu)};
}

std::string nvenc_failure(const std::string& encoder, int code, std::optional<int> gpu) {
  const std::string device = gpu ? fmt::format("cuda:{}", *gpu) : "the GPU";
  const auto because = [&](const std::string& cause) {
    return fmt::format("{} does not start: {}, or use --codec h264", encoder, cause);
  };
  switch (code) {
    case AVERROR(EPERM):  // The loader of the driver's libraries returns -1.
      return because(
          "it needs a GPU with NVENC and the driver's libcuda and libnvidia-encode, which are not "
          "found; install them (in a container, add the driver capability 'video')");
    case AVERROR_UNKNOWN:
      return because("it needs a GPU with NVENC, and CUDA finds none; check nvidia-smi");
    case AVERROR(ENOSYS):
      return because("the driver is too old for this FFmpeg's NVENC; update the driver");
    case AVERROR(ENOMEM): return because(device + " is out of memory; lower --threads");
    case AVERROR_EXTERNAL:
      return because(fmt::format(
          "{} gives no session for it. It needs a GPU with NVENC for this codec, which the A100, "
          "H100 and H200 lack; if it has that, end other programs that encode on it",
          device));
    default: return because(fmt::format("{} fails ({}); try again", device, av::error_text(code)));
  }
}

}  // namespace reelfeed
