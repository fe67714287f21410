#include "run/settings.hpp"

#include <fmt/format.h>

#include <system_error>
#include <utility>

#include "core/require.hpp"
#include "input/sources.hpp"
#include "plan/selection.hpp"
#include "reelfeed/store.hpp"
#include "run/video_timeline.hpp"
#include "sink/video_encoder.hpp"

namespace reelfeed {
namespace {

constexpr int kLongestGop = 100'000;

/// Leaves the path alone if the working folder has been deleted, which writing then reports.
std::filesystem::path anchored(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error);
  return error || path.empty() ? path : path == "." ? whole.parent_path() : whole;
}

}  // namespace

Settings::Settings(RunOptions given, OutputSpec spec)
    : DecodeOptions(given, true),
      options(std::move(given)),
      output(std::move(spec)),
      report(options.report),
      ops(parse_ops(options.ops)) {
  require_local("--report", options.report);
  require_local("--index-cache", options.index_cache);
  if (options.absolute_paths) {
    output.folder = anchored(output.folder);
    report = anchored(report);
  }
  const double rate = options.rate.value_or(kUsualImageRate);
  require(rate >= 0.001 && rate <= 1000, "--rate must be from 0.001 to 1000");
  image_rate = exact_rate(rate);
  require(!options.inputs.empty(), "no input is given");
  // The other ranks of a cluster search nothing, but need the queries of these URLs too.
  for (const std::string& input : options.inputs) admit_url(input);
  validate(options.selection);
  quality = options.quality.value_or(quality);
  require(quality >= 1 && quality <= 100, "--quality must be from 1 to 100");
  require(!options.quality || output.format == OutputFormat::jpeg,
          output.format == OutputFormat::video
              ? "--quality is for JPEG output; for a video, use --crf"
              : "--quality is for JPEG output, and this output is lossless");
  require(!options.rate || uses_times(),
          "--rate gives images their times, which only a video, --fps, --start and --end use");
  require(options.lease_seconds >= 0.1, "--lease must be 0.1 seconds or more");
  require(options.stream >= 0, "--stream must be 0 or more");
  require(options.depth == 0 || options.depth == 8 || options.depth == 10 || options.depth == 16,
          "--depth must be 8, 10 or 16");
  require(options.depth != 16 || output.format == OutputFormat::png,
          "--depth 16 is for PNG output, such as -o out/%04d.png");
  require(options.depth != 10 || output.format == OutputFormat::video,
          "--depth 10 is for video output, such as -o out.mp4");

  if (output.format == OutputFormat::video) {
    require(!options.crf || (*options.crf >= 0 && *options.crf <= 63),
            "--crf must be from 0 to 63");
    encoder = choose_encoder(options.codec, output.name);
    require(!options.gop || (*options.gop >= 1 && *options.gop <= kLongestGop),
            fmt::format("--gop must be from 1 to {}", kLongestGop));
    require(options.gop.value_or(1) == 1 || !is_intermediate(encoder),
            fmt::format("--gop does not apply to {}, whose frames are all key frames", encoder));
  } else {
    require(!options.gop && (options.audio || output.format == OutputFormat::custom),
            "--gop and --no-audio are for video output, such as -o out.mp4");
    require(options.codec.empty() && options.preset.empty() && !options.crf,
            "--codec, --crf and --preset are for video output, such as -o out.mp4");
  }
  require(output.format != OutputFormat::raw || options.existing != Existing::resume,
          "standard output cannot be resumed");
  require(output.format != OutputFormat::raw || options.existing != Existing::overwrite ||
              !options.report.empty(),
          "--overwrite is for files, and standard output is none");
}

bool Settings::uses_times() const {
  const Selection& selection = options.selection;
  return output.is_in_parts() || selection.fps || selection.start || selection.end;
}

}  // namespace reelfeed
