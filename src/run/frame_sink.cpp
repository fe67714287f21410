#include "run/frame_sink.hpp"

#include <fmt/core.h>

#include <numeric>

#include "io/name_pattern.hpp"
#include "io/staged_file.hpp"
#include "run/custom_output.hpp"
#include "run/frame_function.hpp"
#include "run/output_picture.hpp"
#include "sink/png_encoder.hpp"
#include "sink/segment_writer.hpp"

namespace reelfeed {
namespace {

class ImageSink final : public FrameSink {
 public:
  ImageSink(const Settings& settings, const Task& task, std::vector<Fingerprint>* written)
      : address_(task.address),
        quality_(settings.quality),
        jpeg_(settings.output.format == OutputFormat::jpeg),
        recipe_(output_recipe(settings, task)),
        pattern_(address_.numbered ? NamePattern::parse(address_.name) : std::nullopt),
        written_(written) {
    if (written_) written_->resize(task.frames());
  }

  void put(WorkerContext& context, const Frame& frame, std::int64_t number,
           std::int64_t place) override {
    if (jpeg_) return write(context.to_jpeg(frame, recipe_, quality_), number, place);
    const auto png = pngs_.take([] { return std::make_unique<PngEncoder>(); });
    write(png->encode(context.to_host(frame, recipe_)), number, place);
  }

 private:
  void write(Bytes image, std::int64_t number, std::int64_t place) const {
    const StageScope scope(Stage::write);
    const std::filesystem::path folder = address_.folder;
    StagedFile file(address_.staging, folder / (pattern_ ? pattern_->name(number) : address_.name));
    file.append(image);
    file.commit(address_.replace);
    if (written_) (*written_)[place] = Fingerprint::of(file.destination(), image);
  }

  const Address& address_;
  int quality_;
  bool jpeg_;
  Recipe recipe_;
  std::optional<NamePattern> pattern_;
  std::vector<Fingerprint>* written_;
  Pool<PngEncoder> pngs_;
};

class RawSink final : public FrameSink {
 public:
  RawSink(const Settings& settings, const Task& task, OrderedWriter& writer)
      : recipe_(output_recipe(settings, task)),
        offset_(task.address.offset),
        frame_bytes_(3 * task.address.size.area()),
        writer_(writer) {}

  void put(WorkerContext& context, const Frame& frame, std::int64_t /*number*/,
           std::int64_t place) override {
    const Frame rgb = context.to_host(frame, recipe_);
    writer_.put(offset_ + place * frame_bytes_, Bytes(rgb.planes[0].data, frame_bytes_));
  }

  void omit(std::int64_t place) override {
    writer_.skip(offset_ + place * frame_bytes_, frame_bytes_);
  }

 private:
  Recipe recipe_;
  std::int64_t offset_;
  std::int64_t frame_bytes_;
  OrderedWriter& writer_;
};

class SegmentSink final : public FrameSink {
 public:
  SegmentSink(const Settings& settings, const Task& task, CancelToken& cancel)
      : address_(task.address),
        may_change_(!task.spans.front().stream->uniform),
        recipe_(output_recipe(settings, task)),
        file_(task.address.staging, std::filesystem::path(task.address.folder) / task.address.name),
        writer_(task.address.video, frames_to_encode(task), task.threads, file_, cancel,
                encoding_gpu(settings)) {}

  void put(WorkerContext& context, const Frame& frame, std::int64_t /*number*/,
           std::int64_t place) override {
    if (address_.video.format.model == Model::gray && frame.format.model != Model::gray) {
      throw UsageError(
          fmt::format("it has colour, but {} keeps the grey of the first frame; start "
                      "at this frame, or use a lossy --codec",
                      address_.video.encoder));
    }
    const Colour& colour = address_.video.format.colour;
    if (may_change_ && colour.is_hdr() && frame.format.colour.transfer != colour.transfer) {
      throw UsageError(
          "its transfer function is not that of the first frame, which the HDR output has; write "
          "8-bit video without --hdr keep");
    }
    const Frame picture = context.to_host(frame, recipe_);
    const std::int64_t repeats = address_.repeats.empty() ? 1 : address_.repeats[place];
    for (std::int64_t i = 0; i < repeats; ++i) writer_.put(picture);
  }

  void finish() override { writer_.finish(); }

 private:
  static std::int64_t frames_to_encode(const Task& task) {
    const std::vector<std::int64_t>& repeats = task.address.repeats;
    return repeats.empty() ? task.frames() : std::reduce(repeats.begin(), repeats.end());
  }

  /// The thread holds a context, so its current GPU is the one that this process or rank was given.
  static std::optional<int> encoding_gpu(const Settings& settings) {
    if (!is_nvenc(settings.encoder)) return std::nullopt;
    return settings.gpu ? settings.gpu : current_gpu();
  }

  const Address& address_;
  bool may_change_;  ///< The colour of the source.
  Recipe recipe_;
  StagedFile file_;
  SegmentWriter writer_;
};

std::unique_ptr<FrameSink> open_output(const Settings& settings, const Task& task,
                                       OrderedWriter* raw, CancelToken& cancel,
                                       std::vector<Fingerprint>* written) {
  switch (settings.output.format) {
    case OutputFormat::raw: return std::make_unique<RawSink>(settings, task, *raw);
    case OutputFormat::video: return std::make_unique<SegmentSink>(settings, task, cancel);
    case OutputFormat::custom: return settings.custom->open(task, cancel);
    default: return std::make_unique<ImageSink>(settings, task, written);
  }
}

}  // namespace

std::unique_ptr<FrameSink> open_sink(const Settings& settings, const Task& task, OrderedWriter* raw,
                                     CancelToken& cancel, std::vector<Fingerprint>* written) {
  auto output = open_output(settings, task, raw, cancel, written);
  return settings.function ? settings.function->before(std::move(output), task) : std::move(output);
}

}  // namespace reelfeed
