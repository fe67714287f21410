#include "run/batched_function.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ops/import.hpp"
#include "run/output_picture.hpp"
#include "tensor/block.hpp"
#include "tensor/block_pool.hpp"

namespace reelfeed {

class BatchedFunction::Batching final : public FrameSink {
 public:
  Batching(BatchedFunction& owner, std::unique_ptr<FrameSink> next, const Task& task)
      : owner_(owner),
        format_(owner.format_),
        next_(std::move(next)),
        task_(task),
        recipe_(format_.with_samples(recipe_before_function(owner.settings_, task))) {}

  void put(WorkerContext& context, const Frame& frame, std::int64_t number,
           std::int64_t place) override {
    OpenBatch& batch = open_batch(place);
    const std::int64_t slot = place - batch.first;
    context.to_planes(frame, recipe_, format_.planes(batch.frames.data(), 1, recipe_.size, slot));
    context.wait();
    batch.numbers[slot] = number;
    arrive(context, batch);
  }

  void omit(std::int64_t place) override {
    next_->omit(place);
    arrive(*owner_.device_->context(), open_batch(place));
  }

  void finish() override { next_->finish(); }

 private:
  struct OpenBatch {
    std::int64_t first = 0;
    Tensor frames;
    std::vector<std::int64_t> numbers;  ///< -1 for a frame that was left out.
    std::size_t arrived = 0;
  };

  OpenBatch& open_batch(std::int64_t place) {
    const std::int64_t first = place - place % owner_.options_.batch_size;
    const std::lock_guard lock(mutex_);
    if (const auto found = open_.find(first); found != open_.end()) return found->second;
    const auto count = std::min<std::int64_t>(owner_.options_.batch_size, task_.frames() - first);
    Tensor frames = owner_.allocate_frames(count, recipe_.size);
    return open_[first] = {first, std::move(frames), std::vector<std::int64_t>(count, -1)};
  }

  void arrive(WorkerContext& context, OpenBatch& filling) {
    std::unique_lock lock(mutex_);
    if (++filling.arrived < filling.numbers.size()) return;
    const OpenBatch batch = std::move(open_.extract(filling.first).mapped());
    lock.unlock();
    const auto all = batch.numbers.begin();
    for (auto from = all; from != batch.numbers.end();) {
      const auto to = std::find(from, batch.numbers.end(), -1);
      if (to != from) {
        Tensor frames = batch.frames;
        frames.memory = {frames.memory,
                         frames.data() + frames.bytes() / frames.shape[0] * (from - all)};
        frames.shape[0] = to - from;
        pass_on(context, {std::move(frames), task_.spans.front().stream->path, {from, to}},
                batch.first + (from - all));
      }
      from = to == from ? to + 1 : to;
    }
  }

  void pass_on(WorkerContext& context, const FrameBatch& batch, std::int64_t first_place) {
    if (owner_.settings_.custom) return next_->put_rows(owner_.call_for_rows(batch), first_place);
    const Returned result = owner_.call(batch);
    const Tensor& frames = result.frames;
    const Size size = owner_.size_of_frames(frames);
    if (task_.address.size.area() > 0 && size != task_.address.size) {
      throw Error(fmt::format(
          "fn returned frames of {}x{}, after {}x{} for others of the same size", size.width,
          size.height, task_.address.size.width, task_.address.size.height));
    }
    const auto stride = [&](int axis) -> std::ptrdiff_t {
      return result.strides[format_.axes()[axis]] *
             static_cast<std::ptrdiff_t>(size_of(frames.dtype));
    };
    const Tensor words =
        allocate_tensor({3, size.area(), 2}, DType::uint8, frames.device, CancelToken());
    const bool on_device = frames.device != Tensor::kHost;
    // The function's result has the transfer characteristics of its input, which are the output's.
    const FrameFormat format{.size = size,
                             .model = Model::rgb,
                             .depth = 16,
                             .colour = {.transfer = task_.address.video.format.colour.transfer}};
    const Frame rgb =
        Layout::planar_rgb(size, 2, 2 * size.area()).view(format, words.data(), on_device);
    for (std::int64_t i = 0; i < std::ssize(batch.numbers); ++i) {
      context.import({{frames.data() + i * stride(0), stride(1), stride(2)},
                      stride(3),
                      sample_type(frames.dtype),
                      size,
                      words.data<std::uint16_t>(),
                      on_device});
      next_->put(context, rgb, batch.numbers[i], first_place + i);
    }
  }

  BatchedFunction& owner_;
  const TensorFormat& format_;
  std::unique_ptr<FrameSink> next_;
  const Task& task_;
  Recipe recipe_;
  std::mutex mutex_;
  std::map<std::int64_t, OpenBatch> open_;
};

BatchedFunction::BatchedFunction(const ProcessOptions& options, const Settings& settings,
                                 CallQueue& calls)
    : options_(options),
      calls_(calls),
      settings_(settings),
      format_({"", options.dtype, options.layout, options.mean, options.std}, false) {
  if (options.batch_size < 1) throw UsageError("batch_size must be 1 or more");
  if (format_.axes()[0] != 0) throw UsageError("a function takes the layout THWC or TCHW");
}

Tensor BatchedFunction::allocate_frames(std::int64_t count, Size size) const {
  // The wait for memory needs no cancelling: the caller stays in process() until the run has ended.
  return allocate_tensor(format_.clip_shape(count, size), format_.dtype(), device_->info().ordinal,
                         CancelToken());
}

Size BatchedFunction::size_of_frames(const Tensor& frames) const {
  return {static_cast<int>(frames.shape[format_.axes()[2]]),
          static_cast<int>(frames.shape[format_.axes()[1]])};
}

BatchedFunction::Returned BatchedFunction::call(const FrameBatch& batch) {
  Returned copy;
  // A wrong result is the caller's fault and not an input's, so it ends the run like an exception.
  calls_.call([&] {
    copy = checked_copy(batch, options_.function(batch));
    // The grey frame of size_after() may give anything.
    if (batch.numbers[0] >= 0 && has_other_scale(copy)) {
      throw UsageError(fmt::format(
          "{}: the floats that fn returned for frame {} are not from 0 to 1; scale or clamp them, "
          "or return uint8",
          batch.input, batch.numbers[0]));
    }
  });
  return copy;
}

bool BatchedFunction::has_other_scale(const Returned& result) const {
  const Tensor& frames = result.frames;
  const SampleType sample = sample_type(frames.dtype);
  if (!is_float(sample)) return false;
  const Size size = size_of_frames(frames);
  const std::int64_t down = result.strides[format_.axes()[1]];
  const std::int64_t across = result.strides[format_.axes()[2]];
  const std::int64_t reach = across * (size.width - 1);
  int outside = 0;
  for (int channel = 0; channel < 3; ++channel) {
    const std::int64_t first = channel * result.strides[format_.axes()[3]] +
                               (channel + 1) * size.height / 4 * down +
                               std::min<std::int64_t>(reach, 0);
    Tensor row = frames;
    row.memory = {frames.memory, frames.data() + first * bytes_of(sample)};
    row.shape = {std::abs(reach) + 1};
    row = row.to_host();
    for (int x = 0; x < size.width; ++x) {
      const std::uint8_t* at = row.data() + x * std::abs(across) * bytes_of(sample);
      if (is_off_scale(load_sample(sample, at))) ++outside;
    }
  }
  return outside > size.width;
}

Tensor BatchedFunction::call_for_rows(const FrameBatch& batch) {
  Tensor copy;
  calls_.call([&] {
    const FunctionResult result = options_.function(batch);
    const Tensor rows = result.frames.to_host();
    if (rows.shape.empty() || rows.shape[0] != batch.frames.shape[0]) {
      throw UsageError(
          fmt::format("fn was given {} frames and returned ({}); it must return an array for each",
                      batch.frames.shape[0], fmt::join(rows.shape, ", ")));
    }
    if (result.strides || rows.dtype == DType::bfloat16)
      throw UsageError("for a .npy file, fn must return a dense tensor, and not of bfloat16");
    copy = Tensor::empty(rows.shape, rows.dtype);
    std::copy_n(rows.data(), rows.bytes(), copy.data());
  });
  return copy;
}

BatchedFunction::Returned BatchedFunction::checked_copy(const FrameBatch& batch,
                                                        const FunctionResult& result) const {
  const Tensor& frames = result.frames;
  const auto fits = [](std::int64_t side) { return side >= 1 && side <= kLongestSide; };
  if (frames.shape.size() != 4 || frames.shape[0] != batch.frames.shape[0] ||
      frames.shape[format_.axes()[3]] != 3 ||
      !std::ranges::all_of(std::span(frames.shape).subspan(1), fits)) {
    throw UsageError(fmt::format(
        "fn was given ({}) and returned ({}); it must return as many RGB frames, as {}",
        fmt::join(batch.frames.shape, ", "), fmt::join(frames.shape, ", "), options_.layout));
  }
  if (frames.device != Tensor::kHost && frames.device != batch.frames.device) {
    throw UsageError(fmt::format("fn returned frames on cuda:{}, which is not where it got them",
                                 frames.device));
  }
  sample_type(frames.dtype);
  const std::vector<std::int64_t>& shape = frames.shape;
  Returned copy{frames, result.strides.value_or(std::array<std::int64_t, 4>{
                            shape[1] * shape[2] * shape[3], shape[2] * shape[3], shape[3], 1})};
  std::int64_t before = 0;
  std::int64_t after = 1;
  for (int i = 0; i < 4; ++i)
    (copy.strides[i] < 0 ? before : after) += std::abs(copy.strides[i]) * (shape[i] - 1);
  const Tensor own = Tensor::empty({before + after}, frames.dtype, frames.device);
  const std::size_t skipped = before * size_of(frames.dtype);
  if (frames.device == Tensor::kHost) {
    std::copy_n(frames.data() - skipped, own.bytes(), own.data());
  } else {
    wait_for_gpu(frames.device);
    copy_within_gpu(frames.device, frames.data() - skipped, own.data(), own.bytes());
  }
  copy.frames.memory = {own.memory, own.data() + skipped};
  return copy;
}

Size BatchedFunction::size_after(Size size) {
  const std::lock_guard lock(mutex_);
  const std::pair key(size.width, size.height);
  if (const auto found = sizes_.find(key); found != sizes_.end()) return found->second;
  const FrameBatch trial{allocate_frames(1, size), "", {-1}};
  std::uint8_t grey = 128;
  const Recipe recipe = format_.with_samples({.ops = {{.kind = Op::Kind::resize, .size = size}}});
  const auto context = device_->context();
  context->to_planes({{.size = {1, 1}, .model = Model::gray}, {Plane{&grey, 1}}}, recipe,
                     format_.planes(trial.frames.data(), 1, size, 0));
  context->wait();
  return sizes_[key] = size_of_frames(call(trial).frames);
}

std::size_t BatchedFunction::tensor_bytes(const Task& task) {
  const Size given = recipe_before_function(settings_, task).size;
  const auto frames = std::min<std::int64_t>(options_.batch_size, task.frames());
  // The result may be of floats, and exists twice while it is copied.
  return 3 * frames *
         (given.area() * size_of(format_.dtype()) +
          2 * std::max(given.area(), task.address.size.area()) * sizeof(float));
}

std::unique_ptr<FrameSink> BatchedFunction::before(std::unique_ptr<FrameSink> next,
                                                   const Task& task) {
  return std::make_unique<Batching>(*this, std::move(next), task);
}

}  // namespace reelfeed
