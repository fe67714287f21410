#include "reelfeed/system.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cluster/launcher.hpp"
#include "core/host.hpp"
#include "device/gpu_survey.hpp"
#include "media/ffmpeg.hpp"
#include "ops/rows.hpp"
#include "reelfeed/error.hpp"
#include "runtime/worker_pool.hpp"
#include "sink/video_codecs.hpp"
#include "tensor/block_pool.hpp"

namespace reelfeed {
namespace {

/// Lists which of the names `find` finds. Throws Error with `remedy` if it finds none.
template <typename Find>
std::string available(std::initializer_list<const char*> names, Find find, const char* remedy) {
  std::vector<std::string> found;
  std::vector<std::string> missing;
  for (const char* name : names) (find(name) ? found : missing).emplace_back(name);
  if (found.empty()) throw Error(remedy);
  return fmt::format("{}{}{}", fmt::join(found, ", "), missing.empty() ? "" : "; not ",
                     fmt::join(missing, ", "));
}

}  // namespace

std::string version() { return REELFEED_VERSION; }

void empty_cache() {
  WorkerPool::release_idle();
  BlockPool::release_idle();
}

SystemInfo describe_system() {
  SystemInfo system{usable_cores(), usable_memory_bytes(), rows::instruction_set(), {}, {}};
  constexpr const char* kFullBuild = "link a fuller FFmpeg, such as Debian's or conda-forge's";
  auto& parts = system.components;
  parts.push_back({"FFmpeg", true, fmt::format("{} ({})", av_version_info(), avcodec_license())});
  parts.push_back(component("CPU decoders", [&] {
    const auto find = [](const char* name) { return avcodec_find_decoder(av::codec_id(name)); };
    return available({"h264", "hevc", "vp8", "vp9", "av1", "mpeg2video", "mpeg4", "prores", "png"},
                     find, kFullBuild);
  }));
  parts.push_back(component("Video encoders", [&] {
    return available(
        {"libopenh264", "libvpx-vp9", "libsvtav1", "libaom-av1", "h264_nvenc", "hevc_nvenc"},
        has_encoder, kFullBuild);
  }));
  parts.push_back(component("x264 and x265", [] {
    const std::string remedy = "HEVC, pack and the best H.264 need them; " + how_to_get_x264();
    return available({"libx264", "libx265"}, has_encoder, remedy.c_str());
  }));
  survey_gpus(system);
  parts.push_back(component("MPI", describe_mpi_plugins));
  return system;
}

}  // namespace reelfeed
