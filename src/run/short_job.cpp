#include "run/short_job.hpp"

#include <algorithm>

#include "io/byte_source.hpp"
#include "plan/selection.hpp"
#include "plan/spans.hpp"
#include "run/output_picture.hpp"

namespace reelfeed {
namespace {

/// About what a core decodes and writes while a GPU would start. It need not be exact, as the two
/// devices take about equally long where the choice is close.
constexpr double kShortJobPixelsPerCore = 75e6;
constexpr std::int64_t kMostShortJobBytes = 32 << 20;

/// Stops counting beyond kMostShortJobBytes.
double bytes_of_files(std::span<const Source> sources) {
  std::int64_t bytes = 0;
  for (const Source& source : sources) {
    for (const std::string& file : source.files()) {
      bytes += std::max<std::int64_t>(current_version(file, source.extent).size, 4096);
      if (bytes > kMostShortJobBytes) return static_cast<double>(bytes);
    }
  }
  return static_cast<double>(bytes);
}

/// The pixels that are decoded plus those that are written.
double pixels_of(const Settings& settings, const Index& index) {
  const auto frames = select_frames(index, settings.options.selection);
  std::size_t pictures = 0;
  for (const Span& span : make_spans(index, frames)) {
    pictures += index.stream->counted && span.packets.empty()
                    ? span.frames.back() + 1
                    : std::max(span.packets.size(), span.images.size());
  }
  return static_cast<double>(pictures * index.stream->format.size.area() +
                             frames.size() * output_size(settings, *index.stream).area());
}

}  // namespace

bool may_be_short(const Settings& settings, std::span<const Source> sources) {
  // A caller's function gets its tensors on the device, so for it the choice must not vary.
  if (settings.device != DeviceChoice::automatic || settings.function || sources.empty())
    return false;
  // However large an MP4 file is, its index is quick, and few of its frames may be wanted.
  const bool one_mp4 = sources.size() == 1 && sources[0].images.empty() &&
                       (sources[0].name.ends_with(".mp4") || sources[0].name.ends_with(".mov"));
  return one_mp4 || bytes_of_files(sources) <= kMostShortJobBytes;
}

bool is_short_job(const Settings& settings, std::span<const Source> sources, const Index& first,
                  int cores) {
  try {
    const double all = bytes_of_files(sources) / bytes_of_files(sources.first(1));
    return all * pixels_of(settings, first) < kShortJobPixelsPerCore * cores;
  } catch (const UsageError&) {
    return sources.size() == 1;  // The dispatcher reports it, with the file's name.
  }
}

}  // namespace reelfeed
