#include "ops/cuda_transform.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "core/trace.hpp"
#include "ops/cuda_statistics.hpp"

namespace reelfeed {
namespace {

/// The plans of many clips share one wait for the stream.
constexpr std::size_t kLeastTableBytes = 1 << 20;
/// Each buffer for frames has room for a clip of small ones.
constexpr std::size_t kLeastFrameBytes = 4 << 20;

}  // namespace

bool CudaTransform::FrameGroup::add(Passes left, const Frame& next, const Planes& next_into) {
  if (left.data() != passes.data() || how.frames == MeasurementMemory::kMostFrames) return false;
  for (const PlacedPass& between : passes.first(passes.size() - 1)) {
    if (between.pass.layout.bytes * (how.frames + 1) > kLeastFrameBytes) return false;
  }
  const std::ptrdiff_t in_offset = next.planes[0].data - in.planes[0].data;
  const std::ptrdiff_t out_offset = next_into[0].data - into[0].data;
  Launch grown = how.frames == 1 ? Launch{1, in_offset, out_offset} : how;
  const auto follows = [&](const Plane& first, const Plane& plane) {
    return plane.data - first.data == grown.frames * grown.out_stride &&
           plane.pitch_bytes == first.pitch_bytes && plane.step_bytes == first.step_bytes;
  };
  if (in_offset != grown.frames * grown.in_stride || !std::ranges::equal(into, next_into, follows))
    return false;
  ++grown.frames;
  how = grown;
  return true;
}

CudaTransform::Passes CudaTransform::passes_for(const Frame& in, const Recipe& recipe) {
  return plans_.get(in, recipe, [&] {
    flush();  // A new plan may take the place of one that is still needed.
    return plan(in, recipe);
  });
}

std::vector<CudaTransform::PlacedPass> CudaTransform::plan(const Frame& in, const Recipe& recipe) {
  std::vector<PlacedPass> passes;
  std::size_t bytes = 0;
  for (Pass& pass : plan_passes(in.format, recipe, in.pixel_aspect)) {
    bind_tables(pass, [&](const Filter& filter) {
      bytes += std::span(filter.first).size_bytes() + std::span(filter.weights).size_bytes();
      return FilterView{};
    });
    passes.push_back({std::move(pass)});
  }
  if (passes.size() > 1) {
    // Which of these a clip needs may depend on its random draws. A warm thread allocates nothing.
    for (gpu::DeviceBuffer* buffer : {&begun_, &results_.front(), &results_.back()})
      grow(*buffer, 1);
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
    if (!measured_.data()) {
      measured_.reserve(sizeof(MeasurementMemory));
      gpu::zero_on_device(measured_.data(), sizeof(MeasurementMemory), stream_);
    }
    placed.bound.math.levels = reinterpret_cast<MeasurementMemory*>(measured_.data())->levels;
  }
  gpu::copy(host_tables_, tables_, bytes, stream_, start);
  return passes;
}

/// Copies a frame into pinned memory. Returns where it will be on the device after flush().
Frame CudaTransform::stage(const Frame& in) {
  const Layout layout = Layout::planar(in.format);
  if (arrived_bytes_ + layout.bytes > std::min(arriving_.capacity(), input_.capacity())) {
    wait();
    arriving_.reserve(std::max(layout.bytes, kLeastFrameBytes));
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
  return layout.view(in.format, input_.data() + at, true);
}

/// The result lasts until the work of the next flush() is done.
Frame CudaTransform::run_first_pass(Passes passes, const Frame& in) {
  const Pass& pass = passes.front().pass;
  if (begun_bytes_ + pass.layout.bytes > begun_.capacity()) {
    flush();
    grow(begun_, pass.layout.bytes);
  }
  const std::size_t at = std::exchange(begun_bytes_, begun_bytes_ + pass.layout.bytes);
  const Planes into = pass.layout.view(pass.output, begun_.data() + at, true).planes;
  return launch(passes.first(1), in, &into, {});
}

void CudaTransform::hold_back(Passes passes, const Frame& in, const Planes& into) {
  for (auto group = held_.rbegin(); group != held_.rend(); ++group) {
    if (group->add(passes, in, into)) return;
  }
  held_.push_back({passes, in, into});
}

void CudaTransform::flush() {
  const std::vector<FrameGroup> groups = std::exchange(held_, {});
  if (const std::size_t from = std::exchange(sent_bytes_, arrived_bytes_); from < sent_bytes_)
    gpu::copy(arriving_, input_, sent_bytes_ - from, stream_, from);
  begun_bytes_ = 0;
  for (const FrameGroup& group : groups) launch(group.passes, group.in, &group.into, group.how);
}

void CudaTransform::grow(gpu::DeviceBuffer& buffer, std::size_t bytes) {
  if (bytes <= buffer.capacity()) return;
  stream_.wait();
  // Growing waits for the whole device, and random sizes would make it grow often.
  buffer.reserve(std::max({bytes, buffer.capacity() / 2 * 3, kLeastFrameBytes}));
}

Frame CudaTransform::launch(Passes passes, Frame frame, const Planes* into, Launch how) {
  const std::ptrdiff_t last_stride = how.out_stride;
  for (std::size_t i = 0; i < passes.size(); ++i) {
    const auto& [pass, bound] = passes[i];
    const std::size_t after = passes.size() - 1 - i;
    Frame out{pass.output, into ? *into : Planes{}, true};
    how.out_stride = last_stride;
    if (!into || after > 0) {
      gpu::DeviceBuffer& result = results_[after % 2];
      grow(result, how.frames * pass.layout.bytes);
      out = pass.layout.view(pass.output, result.data(), true);
      how.out_stride = static_cast<std::ptrdiff_t>(pass.layout.bytes);
    }
    if (pass.measurement.kind != Measurement::Kind::none) {
      launch_measurement(frame, pass.measurement, how,
                         reinterpret_cast<MeasurementMemory*>(measured_.data()), stream_);
    }
    launch_pass(pass, bound, frame, out, how, stream_);
    frame = out;
    how.in_stride = how.out_stride;
  }
  return frame;
}

/// Queues all passes of one frame, into `results_`.
Frame CudaTransform::launch_alone(Passes passes, const Frame& in) {
  const Frame frame = in.on_device ? in : stage(in);
  flush();
  return launch(passes, frame, nullptr, {});
}

Frame CudaTransform::apply(const Frame& in, const Recipe& recipe) {
  const StageScope scope(Stage::transform);
  Frame result = launch_alone(passes_for(in, recipe), in);
  wait();
  return result;
}

Frame CudaTransform::to_host(const Frame& in, const Recipe& recipe) {
  const StageScope scope(Stage::transform);
  const Passes passes = passes_for(in, recipe);
  const Pass& last = passes.back().pass;
  staging_.reserve(last.layout.bytes);
  launch_alone(passes, in);
  gpu::copy(results_[0], staging_, last.layout.bytes, stream_);
  wait();
  return last.layout.view(last.output, staging_.data(), false);
}

void CudaTransform::queue(const Frame& in, const Recipe& recipe, const Planes& into,
                          const Launch& how) {
  const StageScope scope(Stage::transform);
  const Passes passes = passes_for(in, recipe);
  if (!in.on_device) {
    hold_back(passes, stage(in), into);
    // The next frame will have to wait for room, so the GPU works while that one is decoded.
    if (arrived_bytes_ + Layout::planar(in.format).bytes > input_.capacity()) flush();
  } else if (passes.size() > 1) {
    hold_back(passes.subspan(1), run_first_pass(passes, in), into);
  } else {
    launch(passes, in, &into, how);
  }
}

void CudaTransform::wait() {
  flush();
  stream_.wait();
  arrived_bytes_ = sent_bytes_ = 0;
}

void CudaTransform::drain() noexcept {
  held_.clear();
  stream_.drain();
  arrived_bytes_ = sent_bytes_ = begun_bytes_ = 0;
}

}  // namespace reelfeed
