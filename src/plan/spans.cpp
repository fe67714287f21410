#include "plan/spans.hpp"

#include <algorithm>

namespace reelfeed {
namespace {

/// The place in `index.starts` of the last start from which `frame` can be decoded.
std::size_t start_of(const Index& index, std::int64_t frame) {
  return std::ranges::upper_bound(index.starts, frame, {}, &Start::frame) - index.starts.begin() -
         1;
}

Span make_span(const Index& index, std::span<const std::int64_t> frames) {
  const Start start = index.starts[start_of(index, frames.front())];
  Span span{index.stream, start.packet, {}, {frames.begin(), frames.end()}, {}};
  if (!index.images.empty()) {
    for (const auto frame : frames) span.images.push_back(index.images[frame]);
  }
  std::size_t missing = frames.size();
  for (auto i = start.packet; missing > 0 && i < std::ssize(index.packets); ++i) {
    Packet packet = index.packets[i];
    if (std::ranges::binary_search(frames, packet.frame)) --missing;
    // The leading pictures of an open group belong to the span before.
    if (packet.frame >= 0 && packet.frame < start.frame) packet.frame = Packet::kUndecodable;
    span.packets.push_back(packet);
  }
  return span;
}

}  // namespace

std::size_t share_length(const Index& index, std::span<const std::int64_t> frames,
                         std::size_t least) {
  if (least >= frames.size()) return frames.size();
  const std::size_t next = start_of(index, frames[std::max<std::size_t>(least, 1) - 1]) + 1;
  if (next == index.starts.size()) return frames.size();
  return std::ranges::lower_bound(frames, index.starts[next].frame) - frames.begin();
}

std::vector<Span> make_spans(const Index& index, std::span<const std::int64_t> frames) {
  // Decoding on costs nothing extra when the next frame is in the same group, or when the next
  // group starts right after this frame.
  const auto continues = [&](std::int64_t frame, std::int64_t next) {
    return !index.images.empty() || index.starts[start_of(index, next)].frame <= frame + 1;
  };
  std::vector<Span> spans;
  while (!frames.empty()) {
    std::size_t length = 1;
    while (length < frames.size() && continues(frames[length - 1], frames[length])) ++length;
    spans.push_back(make_span(index, frames.first(length)));
    frames = frames.subspan(length);
  }
  return spans;
}

}  // namespace reelfeed
