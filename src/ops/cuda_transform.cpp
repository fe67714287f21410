#include "ops/cuda_transform.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/trace.hpp"
#include "ops/launch.hpp"

namespace reelfeed {

void CudaTransform::plan(const FrameFormat& format, const Recipe& recipe) {
  format_ = {};
  passes_ = plan_passes(format, recipe);
  std::size_t bytes = 0;
  for (const Pass& pass : passes_) {
    bind_tables(pass, [&](const Filter& filter) {
      bytes += std::span(filter.first).size_bytes() + std::span(filter.weights).size_bytes();
      return FilterView{};
    });
  }
  staging_.reserve(bytes);
  tables_.reserve(bytes);
  std::size_t used = 0;
  const auto append = [&]<typename T>(const std::vector<T>& values) {
    const std::size_t at = std::exchange(used, used + values.size() * sizeof(T));
    std::ranges::copy(values, reinterpret_cast<T*>(staging_.data() + at));
    return reinterpret_cast<const T*>(tables_.data() + at);
  };
  bound_.clear();
  for (std::size_t i = 0; i < passes_.size(); ++i) {
    results_[(passes_.size() - 1 - i) % 2].reserve(passes_[i].layout.bytes);
    bound_.push_back(bind_tables(passes_[i], [&](const Filter& filter) {
      return FilterView{append(filter.first), append(filter.weights), filter.taps};
    }));
  }
  gpu::copy(staging_, tables_, bytes, stream_);
  stream_.wait();
  format_ = format;
  recipe_ = recipe;
}

Frame CudaTransform::upload(const Frame& in) {
  const Layout layout = Layout::planar(in.format);
  staging_.reserve(layout.bytes);
  input_.reserve(layout.bytes);
  const Frame staged = layout.view(in.format, staging_.data(), false);
  for (int i = 0; i < in.format.planes(); ++i) {
    const Size size = in.format.plane_size(i);
    const Plane& from = in.planes[i];
    const Plane& to = staged.planes[i];
    for (int y = 0; y < size.height; ++y) {
      std::memcpy(to.data + y * to.pitch_bytes, from.data + y * from.pitch_bytes,
                  size.width * to.step_bytes);
    }
  }
  gpu::copy(staging_, input_, layout.bytes, stream_);
  return layout.view(in.format, input_.data(), true);
}

Frame CudaTransform::apply(const Frame& in, const Recipe& recipe) {
  const StageScope scope(Stage::transform);
  if (in.format != format_ || recipe != recipe_) plan(in.format, recipe);
  Frame frame = in.on_device ? in : upload(in);
  for (std::size_t i = 0; i < passes_.size(); ++i) {
    const Pass& pass = passes_[i];
    const Frame out =
        pass.layout.view(pass.output, results_[(passes_.size() - 1 - i) % 2].data(), true);
    bind_frames(bound_[i], pass, frame, out);
    launch_pass(bound_[i], stream_);
    frame = out;
  }
  stream_.wait();
  return frame;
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
