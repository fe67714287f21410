#include "ops/cuda_transform.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "core/trace.hpp"
#include "ops/launch.hpp"

namespace reelfeed {
namespace {

/// The plans of many clips share one wait for the stream.
constexpr std::size_t kLeastTableBytes = 1 << 20;
/// Small frames from the host share one wait for the stream.
constexpr std::size_t kLeastArrivingBytes = 4 << 20;

}  // namespace

std::vector<CudaTransform::PlacedPass> CudaTransform::plan(const Frame& in, const Recipe& recipe) {
  std::vector<PlacedPass> passes;
  std::size_t bytes = 0;
  for (Pass& pass : plan_passes(in.format, recipe, in.pixel_aspect)) {
    bind_tables(pass, [&](const Filter& filter) {
      bytes += std::span(filter.first).size_bytes() + std::span(filter.weights).size_bytes();
      return FilterView{};
    });
    if (pass.measurement.kind != Measurement::Kind::none) bytes += sizeof(MeasurementMemory);
    passes.push_back({std::move(pass)});
  }
  if (table_bytes_ + bytes > std::min(host_tables_.capacity(), tables_.capacity())) {
    stream_.wait();
    plans_.clear();
    table_bytes_ = 0;
    // Random crops make tables of many sizes, so the buffers grow in powers of two.
    host_tables_.reserve(std::bit_ceil(std::max(bytes, kLeastTableBytes)));
    tables_.reserve(host_tables_.capacity());
  }
  const std::size_t start = table_bytes_;
  const auto append = [&]<typename T>(const std::vector<T>& values) {
    static_assert(alignof(T) == 4, "nothing is put between the tables to align them");
    const std::size_t at = std::exchange(table_bytes_, table_bytes_ + values.size() * sizeof(T));
    std::ranges::copy(values, reinterpret_cast<T*>(host_tables_.data() + at));
    return reinterpret_cast<T*>(tables_.data() + at);
  };
  for (PlacedPass& placed : passes) {
    placed.bound = bind_tables(placed.pass, [&](const Filter& filter) {
      return FilterView{append(filter.first), append(filter.weights), filter.taps};
    });
    if (placed.pass.measurement.kind == Measurement::Kind::none) continue;
    placed.measured = append(std::vector<MeasurementMemory>(1));
    placed.bound.math.levels = &placed.measured->levels;
  }
  gpu::copy(host_tables_, tables_, bytes, stream_, start);
  return passes;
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
  const auto& passes = plans_.get(in, recipe, [&] { return plan(in, recipe); });
  result_format_ = passes.back().pass.output;
  result_layout_ = passes.back().pass.layout;
  Frame frame = in.on_device ? in : upload(in);
  for (std::size_t i = 0; i < passes.size(); ++i) {
    const auto& [pass, bound, measured] = passes[i];
    const std::size_t after = passes.size() - 1 - i;
    Frame out{pass.output, into ? *into : Planes{}, true};
    if (!into || after > 0) {
      gpu::DeviceBuffer& result = results_[after % 2];
      if (pass.layout.bytes > result.capacity()) {
        stream_.wait();
        // Growing waits for the whole device, and random sizes would make it grow often.
        result.reserve(recipe.seed != 0 ? std::bit_ceil(pass.layout.bytes) : pass.layout.bytes);
      }
      out = pass.layout.view(pass.output, result.data(), true);
    }
    if (measured) launch_measurement(frame, pass.measurement, measured, stream_);
    launch_pass(pass, bound, frame, out, how, stream_);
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
  staging_.reserve(result_layout_.bytes);
  gpu::copy(results_[0], staging_, result_layout_.bytes, stream_);
  stream_.wait();
  return result_layout_.view(result_format_, staging_.data(), false);
}

}  // namespace reelfeed
