#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <future>
#include <numeric>
#include <system_error>
#include <utility>

#include "batch/tensor_format.hpp"
#include "core/host.hpp"
#include "core/polling.hpp"
#include "core/text.hpp"
#include "ops/cpu_transform.hpp"
#include "reelfeed/write.hpp"
#include "run/video_format.hpp"
#include "run/video_timeline.hpp"
#include "sink/join.hpp"
#include "sink/segment_writer.hpp"
#include "write/given_audio.hpp"
#include "write/given_frames.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

/// The settings of a run with these options. The name is not passed on, as it is no pattern.
Settings settings_for_writing(const std::string& path, const WriteOptions& options) {
  const std::string extension = extension_of(path);
  if (extension != ".mp4" && extension != ".mkv" && extension != ".mov" && extension != ".webm") {
    throw UsageError(path + ": the name of a video must end in .mp4, .mkv, .mov or .webm");
  }
  if (path.find("://") != std::string::npos || path.find('\0') != std::string::npos)
    throw UsageError(path + ": the output must be a local path");
  if (!(options.fps >= 0.001 && options.fps <= 1000))
    throw UsageError("fps must be from 0.001 to 1000");
  if (options.depth != 0 && options.depth != 8 && options.depth != 10)
    throw UsageError("depth must be 8 or 10");
  RunOptions run;
  run.inputs = {"frames"};
  run.output = "video" + extension;
  run.codec = options.codec;
  run.crf = options.crf;
  run.preset = options.preset;
  run.depth = options.depth;
  run.gop = options.gop;
  run.threads = options.threads;
  Settings settings(run);
  try_encoder(settings);
  return settings;
}

/// Makes the folder. The result is absolute, as the working folder may change while frames come.
fs::path prepare_destination(const std::string& path, bool overwrite) {
  std::error_code error;
  fs::path whole = fs::absolute(path, error);
  if (error) throw OutputError(path, "cannot be written: " + error.message());
  if (fs::is_directory(whole, error)) throw OutputError(path, "is a folder");
  if (!overwrite && fs::exists(fs::symlink_status(whole, error))) {
    throw OutputError(path, "exists already; use overwrite to replace it");
  }
  make_folder(whole.parent_path());
  return whole;
}

/// The encoders and files are a run's, whose messages name the command's flags.
std::string without_flags(std::string message, const fs::path& file) {
  const std::string name = file.filename();
  const std::size_t found = message.rfind(name);
  std::size_t at = found == std::string::npos ? 0 : found + name.size();
  constexpr std::string_view kResume = ", then use --resume";
  if (message.ends_with(kResume)) message.resize(message.size() - kResume.size());
  while ((at = message.find("--", at)) != std::string::npos) {
    const std::size_t end = message.find_first_of(" ,;", at);
    const std::string option = message.substr(at + 2, end - at - 2);
    if (is_one_of(option, " codec crf preset depth gop threads overwrite ")) {
      message.erase(at, 2);
    } else {
      at += 2;
    }
  }
  return message;
}

template <typename Step>
auto naming_options(const std::string& path, Step step) try {
  return step();
} catch (const UsageError& error) {
  throw UsageError(without_flags(error.what(), path));
} catch (const OutputError& error) {
  throw OutputError(without_flags(error.what(), path));
} catch (const DeviceError& error) {
  throw DeviceError(without_flags(error.what(), path));
}

}  // namespace

struct VideoWriter::Impl {
  Impl(std::string name, WriteOptions given)
      : path(std::move(name)),
        options(std::move(given)),
        axes(TensorFormat({.layout = options.layout}, false).axes()),
        settings(settings_for_writing(path, options)),
        rate(exact_rate(options.fps)),
        destination(prepare_destination(path, options.overwrite)),
        segment_file(destination.parent_path(), destination, StagedFile::Kind::scratch) {}

  void check_open() const {
    if (ended) throw UsageError(path + ": its writer has finished or failed");
  }

  /// Chooses the format as a run does for RGB images of this size.
  void choose_format(Size size) {
    auto stream = std::make_shared<Stream>();
    stream->format = {.size = size, .model = Model::rgb};
    SourcePlan plan;
    plan.index = std::make_shared<const Index>(Index{std::move(stream), {}, {}, {}, {}});
    plan.frames = {0};
    plan.size = size;
    video = video_settings_for(settings, plan, rate);
    recipe.planar = video.format;
  }

  void put(const GivenFrames& given, std::int64_t place) {
    if (given.is_out_of_range(place)) {
      throw UsageError(
          fmt::format("{}: the floats of frame {} are not from 0 to 1; scale them, or give uint8",
                      path, frames));
    }
    if (frames == 0) choose_format(given.size());
    if (given.size() != video.format.size) {
      throw UsageError(fmt::format("{}: frame {} is {}x{}, and those before it are {}x{}", path,
                                   frames, given.size().width, given.size().height,
                                   video.format.size.width, video.format.size.height));
    }
    const Frame picture = transform.apply(given.convert(place, rgb), recipe);
    ended = true;  // An encoder that has failed cannot go on.
    if (!segment) {
      const int share = std::clamp(usable_cores() / local_ranks(), 1, 16);
      segment.emplace(video, kKeyInterval, options.threads > 0 ? options.threads : share,
                      segment_file, cancel);
    }
    segment->put(picture);
    ended = false;
    ++frames;
  }

  void join() {
    segment->finish();
    segment.reset();
    JoinPlan plan;
    plan.settings = video;
    plan.segments = {segment_file.temporary()};
    plan.times.resize(frames + 1);
    std::iota(plan.times.begin(), plan.times.end(), 0);
    plan.time_base = {rate.den, rate.num};
    plan.source = audio ? audio->source : nullptr;
    plan.recodes_audio = !is_intermediate(video.encoder);
    file.emplace(destination.parent_path(), destination, StagedFile::Kind::unnamed);
    join_segments(plan, *file, cancel);
    file->sync();
  }

  std::string path;
  WriteOptions options;
  std::array<int, 4> axes;
  Settings settings;
  Ratio rate;
  fs::path destination;
  StagedFile segment_file;
  std::optional<StagedFile> file;
  CancelToken cancel;
  VideoSettings video;
  Recipe recipe;
  CpuTransform transform;
  std::vector<std::uint16_t> rgb;
  std::optional<SegmentWriter> segment;
  std::optional<GivenAudio> audio;
  std::int64_t frames = 0;
  bool ended = false;
};

VideoWriter::VideoWriter(const std::string& path, const WriteOptions& options)
    : impl_(naming_options(path, [&] { return std::make_unique<Impl>(path, options); })) {}
VideoWriter::VideoWriter(VideoWriter&&) noexcept = default;
VideoWriter& VideoWriter::operator=(VideoWriter&&) noexcept = default;
VideoWriter::~VideoWriter() = default;

void VideoWriter::write(const Tensor& frames, std::span<const std::int64_t> strides,
                        const Poll& poll) {
  impl_->check_open();
  const GivenFrames given(HostArray(frames, strides), impl_->axes, impl_->options.layout);
  for (std::int64_t place = 0; place < given.count(); ++place) {
    if (poll) poll();
    naming_options(impl_->path, [&] { impl_->put(given, place); });
  }
}

void VideoWriter::set_audio(const Tensor& samples, int rate,
                            std::span<const std::int64_t> strides) {
  impl_->check_open();
  impl_->audio = GivenAudio(HostArray(samples, strides), rate);
}

double VideoWriter::video_seconds() const {
  return static_cast<double>(impl_->frames) / impl_->rate.value();
}

double VideoWriter::audio_seconds() const { return impl_->audio ? impl_->audio->seconds : 0; }

std::string VideoWriter::finish(const Poll& poll) {
  impl_->check_open();
  if (impl_->frames == 0) throw UsageError(impl_->path + ": there is no frame to write");
  impl_->ended = true;
  // The future's destructor waits for the thread, which ends at its next packet after a stop.
  auto joined = std::async(std::launch::async, [this] { impl_->join(); });
  try {
    wait_until_ready(joined, poll);
  } catch (...) {
    impl_->cancel.stop();
    throw;
  }
  naming_options(impl_->path, [&] {
    joined.get();
    impl_->file.value().commit(impl_->options.overwrite);
  });
  const std::string note = format_note(impl_->video, impl_->path);
  return without_flags(note.empty() ? encoder_warning(impl_->settings) : note, impl_->path);
}

}  // namespace reelfeed
