#include "engine/short_job.hpp"

#include <algorithm>
#include <atomic>

#include "engine/backend.hpp"
#include "ops/pass.hpp"
#include "plan/selection.hpp"
#include "plan/spans.hpp"

namespace reelfeed {
namespace {

// These come from the figures in docs/performance.md. They need not be exact, as the two devices
// take about equally long where the choice is close.
constexpr double kDecodedPixelsPerSecond = 200e6;
constexpr double kJpegPixelsPerSecond = 135e6;
constexpr double kTransformedPixelsPerSecond = 600e6;
constexpr double kCoresPerSpan = 4;
constexpr double kSessionPixelsPerSecond = 1500e6;

constexpr std::uintmax_t kMostShortJobBytes = 32 << 20;

/// Stops counting beyond kMostShortJobBytes.
double bytes_of_files(std::span<const Source> sources) {
  std::uintmax_t bytes = 0;
  for (const Source& source : sources) {
    for (const std::string& file : source.files()) {
      std::error_code error;
      const std::uintmax_t size = std::filesystem::file_size(file, error);
      bytes += std::max<std::uintmax_t>(error ? 0 : size, 4096);
      if (bytes > kMostShortJobBytes) return static_cast<double>(bytes);
    }
  }
  return static_cast<double>(bytes);
}

}  // namespace

double seconds_saved_by_gpu(const Settings& settings, std::span<const Source> sources,
                            const Index& first, int cores) {
  const auto frames = select_frames(first, settings.options.selection);
  const FrameFormat& format = first.stream->format;
  double decoded = 0;
  double tasks = 0;
  for (const Span& span : make_spans(first, frames)) {
    const std::size_t pictures = first.stream->counted
                                     ? span.frames.back() + 1
                                     : std::max(span.packets.size(), span.images.size());
    decoded += static_cast<double>(pictures) * static_cast<double>(format.size.area());
    tasks += static_cast<double>(std::max({span.starts.size(), span.images.size(), 1UL}));
  }
  const double written =
      static_cast<double>(frames.size()) *
      static_cast<double>(size_after(format.upright_size(), settings.ops).area());
  const double all = bytes_of_files(sources) / bytes_of_files(sources.first(1));
  const bool jpeg = settings.output.format == OutputFormat::jpeg;
  const double decoders = std::clamp<double>(kCoresPerSpan * tasks * all, 1, cores);
  const double on_cpu =
      all * (decoded / kDecodedPixelsPerSecond / decoders +
             written / (jpeg ? kJpegPixelsPerSecond : kTransformedPixelsPerSecond) / cores);
  // However many engines a GPU has, one of them decodes a whole group of pictures.
  return on_cpu - decoded / std::max(tasks, 1.0) / kSessionPixelsPerSecond;
}

bool may_be_short(const Settings& settings, std::span<const Source> sources) {
  // A caller's function gets its tensors on the device, so for it the choice must not vary.
  if (settings.device != DeviceChoice::automatic || settings.function || sources.empty())
    return false;
  // However large an MP4 file is, its index is quick, and few of its frames may be wanted.
  const bool one_mp4 = sources.size() == 1 && sources[0].images.empty() &&
                       (sources[0].name.ends_with(".mp4") || sources[0].name.ends_with(".mov"));
  return (one_mp4 || bytes_of_files(sources) <= kMostShortJobBytes) && !current_gpu();
}

bool is_short_job(const Settings& settings, std::span<const Source> sources, const Index& first,
                  int cores) {
  static std::atomic<double> missed{0};
  try {
    return (missed += seconds_saved_by_gpu(settings, sources, first, cores)) < kGpuStartSeconds;
  } catch (const UsageError&) {
    return sources.size() == 1;  // The dispatcher reports it, with the file's name.
  }
}

}  // namespace reelfeed
