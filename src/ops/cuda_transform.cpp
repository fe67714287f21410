#include "ops/cuda_transform.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "core/trace.hpp"
#include "ops/launch.hpp"

namespace reelfeed {
namespace {

constexpr std::size_t kLeastTableBytes = 1 << 18;
/// Small frames from the host share one wait for the stream.
constexpr std::size_t kLeastArrivingBytes = 4 << 20;

}  // namespace

void CudaTransform::plan(const Frame& in, const Recipe& recipe) {
  format_ = {};
  passes_ = plan_passes(in.format, recipe, in.pixel_aspect);
  std::size_t bytes = 0;
  for (const Pass& pass : passes_) {
    bind_tables(pass, [&](const Filter& filter) {
      bytes += std::span(filter.first).size_bytes() + std::span(filter.weights).size_bytes();
      return FilterView{};
    });
  }
  // Random crops make tables of many sizes, so the buffers grow in powers of two.
  stream_.wait();
  staging_.reserve(std::bit_ceil(std::max(bytes, kLeastTableBytes)));
  tables_.reserve(std::bit_ceil(std::max(bytes, kLeastTableBytes)));
  std::size_t used = 0;
  const auto append = [&]<typename T>(const std::vector<T>& values) {
    const std::size_t at = std::exchange(used, used + values.size() * sizeof(T));
    std::ranges::copy(values, reinterpret_cast<T*>(staging_.data() + at));
    return reinterpret_cast<const T*>(tables_.data() + at);
  };
  bound_.clear();
  for (std::size_t i = 0; i < passes_.size(); ++i) {
    bound_.push_back(bind_tables(passes_[i], [&](const Filter& filter) {
      return FilterView{append(filter.first), append(filter.weights), filter.taps};
    }));
  }
  gpu::copy(staging_, tables_, bytes, stream_);
  format_ = in.format;
  pixel_aspect_ = in.pixel_aspect;
  recipe_ = recipe;
}

Frame CudaTransform::upload(const Frame& in) {
  const Layout layout = Layout::planar(in.format);
  if (arrived_bytes_ + layout.bytes > std::min(arriving_.capacity(), input_.capacity())) {
    stream_.wait();
    arrived_bytes_ = 0;
    arriving_.reserve(std::max(layout.bytes, kLeastArrivingBytes));
    input_.reserve(arriving_.capacity());
  }
  const std::size_t at = std::exchange(arrived_bytes_, arrived_bytes_ + layout.bytes);
  const Frame staged = layout.view(in.format, arriving_.data() + at, false);
  for (int i = 0; i < in.format.planes(); ++i) {
    const Size size = in.format.plane_size(i);
    const Plane& from = in.planes[i];
    const Plane& to = staged.planes[i];
    // One long copy is quicker than many short ones, which first read the memory that they fill.
    const int rows = from.pitch_bytes == to.pitch_bytes ? size.height : 1;
    for (int y = 0; y < size.height; y += rows) {
      std::memcpy(to.data + y * to.pitch_bytes, from.data + y * from.pitch_bytes,
                  (rows - 1) * to.pitch_bytes + size.width * to.step_bytes);
    }
  }
  gpu::copy(arriving_, input_, layout.bytes, stream_, at);
  return layout.view(in.format, input_.data() + at, true);
}

Frame CudaTransform::launch(const Frame& in, const Recipe& recipe, const Planes* into,
                            const Launch& how) {
  if (in.format != format_ || in.pixel_aspect != pixel_aspect_ || recipe != recipe_) {
    plan(in, recipe);
  }
  Frame frame = in.on_device ? in : upload(in);
  for (std::size_t i = 0; i < passes_.size(); ++i) {
    const Pass& pass = passes_[i];
    const std::size_t after = passes_.size() - 1 - i;
    Frame out{pass.output, into ? *into : Planes{}, true};
    if (!into || after > 0) {
      gpu::DeviceBuffer& result = results_[after % 2];
      if (pass.layout.bytes > result.capacity()) stream_.wait();
      result.reserve(pass.layout.bytes);
      out = pass.layout.view(pass.output, result.data(), true);
    }
    launch_pass(pass, bound_[i], frame, out, how, stream_);
    frame = out;
  }
  return frame;
}

Frame CudaTransform::apply(const Frame& in, const Recipe& recipe) {
  const StageScope scope(Stage::transform);
  Frame frame = launch(in, recipe, nullptr, {});
  stream_.wait();
  arrived_bytes_ = 0;
  return frame;
}

void CudaTransform::queue(const Frame& in, const Recipe& recipe, const Planes& into,
                          const Launch& how) {
  const StageScope scope(Stage::transform);
  launch(in, recipe, &into, how);
}

Frame CudaTransform::download() {
  const StageScope scope(Stage::transform);
  const Pass& last = passes_.back();
  staging_.reserve(last.layout.bytes);
  gpu::copy(results_[0], staging_, last.layout.bytes, stream_);
  stream_.wait();
  return last.layout.view(last.output, staging_.data(), false);
}

}  // namespace reelfeed
