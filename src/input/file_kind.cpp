#include "input/file_kind.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string_view>

#include "core/text.hpp"
#include "io/byte_source.hpp"
#include "io/remote.hpp"
#include "media/demuxer.hpp"
#include "media/ffmpeg.hpp"
#include "media/image_file.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

constexpr std::string_view kVideoExtensions =
    " .mp4 .m4v .mov .mkv .webm .avi .ts .m2ts .mts .mpg .mpeg .vob .flv .wmv .asf .3gp .ogv .mxf"
    " .gif .ivf .y4m .h264 .264 .h265 .265 .hevc .m2v .dv .nut .mjpeg .f4v .divx .xvid .rm .rmvb"
    " .3g2 .3gpp .m2t .qt .ogm .mpe .m1v .m2p .vro .wtv .dvr-ms .mk3d .obu .av1 .h263 .vc1 .mjpg"
    " .apng ";

/// Text, arrays, sound, other pictures, archives, and unfinished or spare copies.
constexpr std::string_view kOtherExtensions =
    " .json .jsonl .txt .csv .tsv .cls .classname .xml .yaml .yml .toml .ini .md .html .pdf .log "
    ".nfo .py .sh"
    " .srt .vtt .ass .sub .idx .index .md5 .sha256 .npy .npz .pt .pth .pkl .pickle .h5 .hdf5 .mat"
    " .parquet .safetensors .flo .db .wav .mp3 .flac .aac .m4a .opus .wma .mka .heic .heif .avif"
    " .exr .svg .thm .zip .gz .tgz .bz2 .xz .zst .7z .rar .part .partial .crdownload .tmp .bak ";

/// Once this many files of one extension were all of one kind, the rest are assumed to be so too.
constexpr std::int64_t kFilesToSample = 1000;

bool is_known_format(const ByteSource& file) {
  constexpr std::size_t kProbedBytes = 16 << 10;
  std::vector<std::uint8_t> start(kProbedBytes + AVPROBE_PADDING_SIZE);
  const std::size_t size = file.read_some(0, {start.data(), kProbedBytes});
  const AVProbeData data{"", start.data(), static_cast<int>(size), nullptr};
  int score = 0;
  const AVInputFormat* format = av_probe_input_format3(&data, 1, &score);
  // The demuxers of still images are called "png_pipe" and the like.
  return format && score >= AVPROBE_SCORE_RETRY &&
         !std::string_view(format->name).ends_with("_pipe");
}

bool holds_video(const std::string& file, const Extent& extent, bool check_streams) {
  try {
    return is_known_format(*open_source(file, extent)) &&
           (!check_streams || Demuxer(file, Demuxer::Probe::if_needed, extent).video_streams() > 0);
  } catch (const RemoteError&) {
    throw;  // It may well be a video.
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

bool is_video_name(const std::filesystem::path& file) {
  return is_one_of(extension_of(file), kVideoExtensions);
}

bool is_tar_name(const std::filesystem::path& file) {
  return is_one_of(extension_of(file), " .tar .tgz ") ||
         (extension_of(file.stem()) == ".tar" &&
          is_one_of(extension_of(file), " .gz .bz2 .xz .zst .lz4 .lz .z "));
}

bool is_list_file(const std::filesystem::path& file, const std::string& also) {
  std::error_code missing;
  return is_one_of(extension_of(file), " .txt .csv .tsv " + also + " ") &&
         !std::filesystem::is_directory(file, missing);
}

bool VideoFilter::takes(const std::string& file, const Extent& extent) {
  const std::string extension = extension_of(file);
  if (is_one_of(extension, kVideoExtensions)) return true;
  Tally& tally = by_extension_[extension];
  const bool opens = !is_one_of(extension, kOtherExtensions) && !is_image_name(file) &&
                     (tally.videos > 0 || tally.others < kFilesToSample);
  if (opens && holds_video(file, extent, tally.videos < kFilesToSample || tally.others > 0)) {
    ++tally.videos;
    return true;
  }
  if (tally.others++ == 0) tally.first_other = file;
  return false;
}

void VideoFilter::leave_out(const std::string& file, std::int64_t count) {
  Tally& tally = by_extension_[extension_of(file)];
  if (tally.others == 0) tally.first_other = file;
  tally.others += count;
}

void VideoFilter::report(std::vector<std::string>& notes) const {
  constexpr std::size_t kMostKinds = 20;
  std::vector<std::string> kinds;
  std::int64_t total = 0;
  for (const auto& [extension, tally] : by_extension_) {
    total += tally.others;
    if (tally.others == 0 || kinds.size() > kMostKinds) continue;
    kinds.push_back(kinds.size() == kMostKinds ? "others"
                    : tally.others == 1        ? tally.first_other
                                        : fmt::format("{} and {} more like it", tally.first_other,
                                                      tally.others - 1));
  }
  if (total == 0) return;
  notes.push_back(fmt::format("left out {} file{} not taken for video: {}", total,
                              total == 1 ? "" : "s", fmt::join(kinds, ", ")));
}

}  // namespace reelfeed
