#include "loader/collate.hpp"

#include <fmt/core.h>

#include <cstring>

#include "core/arithmetic.hpp"
#include "ops/recipe_geometry.hpp"
#include "tensor/block.hpp"

namespace reelfeed {
namespace {

/// Each tensor starts as an allocation of its own would.
constexpr std::size_t kTensorAlignment = 256;
/// More than any device has, so a batch that reaches it is refused, and sums cannot overflow.
constexpr double kMostTensorBytes = 0x1p60;

}  // namespace

void require_same_shape(const Clip& first, const Clip& other) {
  if (first.fits(other)) return;
  const auto describe = [](const Clip& c) {
    return fmt::format("{} gives {} frames of {}x{}", c.index->stream->path, c.frames.size(),
                       c.recipe.size.width, c.recipe.size.height);
  };
  throw UsageError(
      fmt::format("{}, but {}; clips of one batch need one length and size, as ops=\"resize=WxH\" "
                  "gives, or else collate=\"pad\" or \"list\"",
                  describe(first), describe(other)));
}

Tensor small_tensor(std::vector<std::int64_t> shape, DType dtype) {
  Tensor tensor{nullptr, std::move(shape), dtype};
  constexpr std::align_val_t kAlignment{64};
  tensor.memory.reset(operator new(tensor.bytes(), kAlignment),
                      [](void* data) { operator delete(data, kAlignment); });
  return tensor;
}

BatchLayout::BatchLayout(std::span<const Clip> clips, SampleShape shape, Collate collate,
                         const TensorFormat& format)
    : shape_(shape), collate_(collate), format_(&format), regions_(clips.size()) {
  const std::size_t together = collate == Collate::list ? 1 : samples();
  for (std::size_t camera = 0; camera < shape.cameras; ++camera) {
    for (std::size_t first = 0; first < samples(); first += together)
      add({camera, first, together}, clips);
  }
}

std::vector<std::size_t> BatchLayout::slots(const Group& group) const {
  std::vector<std::size_t> found;
  for (std::size_t sample = 0; sample < group.samples; ++sample) {
    for (std::size_t view = 0; view < shape_.views; ++view)
      found.push_back(shape_.slot(group.first_sample + sample, group.camera, view));
  }
  return found;
}

std::size_t BatchLayout::bytes_of(const ClipRegion& region) const {
  return region.frames * region.size.area() * 3 * size_of(format_->dtype());
}

void BatchLayout::add(const Group& group, std::span<const Clip> clips) {
  const std::vector<std::size_t> members = slots(group);
  ClipRegion region{round_up(bytes_, kTensorAlignment)};
  for (const std::size_t slot : members) {
    const Clip& clip = clips[slot];
    if (collate_ == Collate::stack) require_same_shape(clips[members[0]], clip);
    region.frames = std::max<std::int64_t>(region.frames, std::ssize(clip.frames));
    region.size = {std::max(region.size.width, clip.recipe.size.width),
                   std::max(region.size.height, clip.recipe.size.height)};
  }
  for (const std::size_t slot : members) {
    regions_[slot] = region;
    bytes_ = region.offset += bytes_of(region);
    if (static_cast<double>(bytes_) > kMostTensorBytes)
      throw UsageError("a batch takes more than 2^60 bytes; lower batch_size, or resize");
  }
  groups_.push_back(group);
}

std::shared_ptr<PendingBatch> BatchLayout::make_pending(Tensor memory,
                                                        std::vector<Clip> clips) const {
  const auto is_padded = [&](std::size_t slot) {
    const ClipRegion& region = regions_[slot];
    return std::ssize(clips[slot].frames) < region.frames || clips[slot].recipe.size != region.size;
  };
  for (std::size_t slot = 0; slot < clips.size(); ++slot) {
    if (!is_padded(slot)) continue;
    if (memory.device != Tensor::kHost) {
      // One wait for the whole block costs a GPU less than one for each clip.
      zero_on_gpu(memory.device, memory.data(), bytes_);
      break;
    }
    std::memset(memory.data() + regions_[slot].offset, 0, bytes_of(regions_[slot]));
  }
  return std::make_shared<PendingBatch>(std::move(memory), std::move(clips), regions_);
}

std::vector<std::int64_t> BatchLayout::axes(bool has_batch_axis,
                                            std::vector<std::int64_t> rest) const {
  std::vector<std::int64_t> shape;
  if (has_batch_axis) shape.push_back(static_cast<std::int64_t>(samples()));
  if (shape_.has_view_axis) shape.push_back(static_cast<std::int64_t>(shape_.views));
  std::ranges::move(rest, std::back_inserter(shape));
  return shape;
}

void BatchLayout::describe_frames(const Group& group, const PendingBatch& pending,
                                  CameraBatch& camera) const {
  const std::vector<std::size_t> members = slots(group);
  const ClipRegion& region = regions_[members[0]];
  const bool batched = collate_ != Collate::list;
  const Tensor& memory = pending.tensor();
  camera.frames.push_back({{memory.memory, memory.data() + region.offset},
                           axes(batched, format_->clip_shape(region.frames, region.size)),
                           format_->dtype(),
                           memory.device});
  camera.frame_index.push_back(small_tensor(axes(batched, {region.frames}), DType::int64));
  camera.timestamps.push_back(small_tensor(axes(batched, {region.frames}), DType::float64));
  auto* number = camera.frame_index.back().data<std::int64_t>();
  auto* time = camera.timestamps.back().data<double>();
  for (const std::size_t slot : members) {
    const Clip& clip = pending.clip(slot);
    for (std::int64_t i = 0; i < region.frames; ++i) {
      const bool is_padding = i >= std::ssize(clip.frames);
      *number++ = is_padding ? -1 : clip.frames[i];
      *time++ = is_padding ? -1 : clip.index->seconds(clip.frames[i]);
    }
  }
}

void BatchLayout::describe_clips(std::size_t number, const PendingBatch& pending,
                                 CameraBatch& camera) const {
  camera.transform = small_tensor(axes(true, {3, 3}), DType::float32);
  if (collate_ != Collate::stack) camera.sizes = small_tensor(axes(true, {2}), DType::int64);
  auto* element = camera.transform.data<float>();
  auto* side = camera.sizes.data<std::int64_t>();
  for (const std::size_t slot : slots({number, 0, samples()})) {
    const Clip& clip = pending.clip(slot);
    for (const double value : source_to_output(*clip.index->stream, clip.recipe))
      *element++ = static_cast<float>(value);
    if (!side) continue;
    *side++ = clip.recipe.size.height;
    *side++ = clip.recipe.size.width;
  }
}

Batch BatchLayout::collate(PendingBatch& pending, const std::vector<std::string>& cameras) const {
  std::vector<CameraBatch> parts(shape_.cameras);
  for (const Group& group : groups_) describe_frames(group, pending, parts[group.camera]);
  for (std::size_t camera = 0; camera < parts.size(); ++camera) {
    if (!cameras.empty()) parts[camera].name = cameras[camera];
    describe_clips(camera, pending, parts[camera]);
  }
  pending.take_tensor();  // A task that has not quite ended must not hold the memory.

  Batch batch;
  if (collate_ != Collate::stack) {
    batch.lengths = small_tensor(axes(true, {}), DType::int64);
    auto* length = batch.lengths.data<std::int64_t>();
    for (const std::size_t slot : slots({0, 0, samples()}))
      *length++ = std::ssize(pending.clip(slot).frames);
  }
  if (!cameras.empty() || collate_ == Collate::list) {
    batch.cameras = std::move(parts);
    return batch;
  }
  CameraBatch& only = parts[0];
  batch.frames = std::move(only.frames[0]);
  batch.frame_index = std::move(only.frame_index[0]);
  batch.timestamps = std::move(only.timestamps[0]);
  batch.transform = std::move(only.transform);
  batch.sizes = std::move(only.sizes);
  return batch;
}

}  // namespace reelfeed
