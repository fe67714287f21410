#include "media/outline.hpp"

#include <memory>
#include <utility>

namespace reelfeed {

Outline Outline::of(const Index& index) {
  Outline outline{index.stream->format.size, index.stream->time_base, index.times.front(), {}};
  for (std::int64_t frame = 0; frame < index.frames(); ++frame)
    outline.add(1, index.times[frame + 1] - index.times[frame]);
  outline.coarsen(index.stream->time_resolution);
  return outline;
}

void Outline::coarsen(std::int64_t resolution) {
  time_base.num *= static_cast<int>(resolution);
  first_time /= resolution;
  for (Run& run : runs) run.ticks /= resolution;
}

void Outline::add(std::int64_t frames, std::int64_t ticks) {
  if (runs.empty() || runs.back().ticks != ticks) runs.push_back({0, ticks});
  runs.back().frames += frames;
}

Index Outline::to_index(std::string path) const {
  auto stream = std::make_shared<Stream>();
  stream->path = std::move(path);
  stream->format.size = size;
  stream->time_base = time_base;
  Index index;
  index.stream = std::move(stream);
  std::int64_t frames = 0;
  for (const Run& run : runs) frames += run.frames;
  index.times.resize(frames + 1);
  std::int64_t* time = index.times.data();
  *time = first_time;
  for (const Run& run : runs) {
    for (std::int64_t i = 0; i < run.frames; ++i, ++time) time[1] = time[0] + run.ticks;
  }
  return index;
}

}  // namespace reelfeed
