#include "runtime/routing.hpp"

#include <fmt/core.h>

namespace reelfeed {
namespace {

/// NVDEC reports decode errors only for H.264 and HEVC, and checks no picture hashes. nvJPEG
/// silently fills in missing image data.
std::optional<std::string> strict_refusal(const DecodeOptions& options, const Stream& stream) {
  if (!options.strict) return std::nullopt;
  const std::string given = options.name("strict") + " was given, and the GPU does not ";
  if (stream.picture_hashes) return given + "check HEVC's picture hashes";
  if (stream.codec == "h264" || stream.codec == "hevc") return std::nullopt;
  return given + "report damage in " + stream.codec;
}

}  // namespace

Route choose_route(const DecodeOptions& options, const ChosenDevice& chosen, const Stream& stream) {
  if (options.decoder == DecoderChoice::cpu) {
    return {false, options.name("decoder") + " cpu was given"};
  }
  if (!chosen.why_cpu.empty()) return {false, chosen.why_cpu};
  auto refusal = chosen.device->refusal(stream);
  if (!refusal) refusal = strict_refusal(options, stream);
  if (!refusal) return {true, "the GPU takes it"};
  if (options.decoder != DecoderChoice::nvdec) return {false, *refusal};
  throw DeviceError(
      fmt::format("{}: {}; use {} auto", stream.path, *refusal, options.name("decoder")));
}

bool may_overflow(const DecodeOptions& options, const Stream& stream, bool sparse) {
  // In these codecs the CPU and NVDEC give the same pixels.
  if (options.decoder == DecoderChoice::hybrid) {
    return stream.codec == "h264" || stream.codec == "hevc" || stream.codec == "vp9";
  }
  // Up to this size, half or more of NVDEC's time for a picture is a fixed cost. One core then does
  // a third of what an engine does, where at 1080p it does a seventh.
  const bool small = stream.format.size.area() <= Size{640, 480}.area();
  // With `auto`, cores help only where they add much, and only with H.264: in other codecs, NVDEC
  // and libavcodec may not notice the same damage.
  return options.decoder == DecoderChoice::automatic && stream.codec == "h264" && (sparse || small);
}

}  // namespace reelfeed
