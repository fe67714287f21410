#include "plan/spans.hpp"

#include <algorithm>

namespace reelfeed {
namespace {

/// Enough for the next GOP's leading pictures, and to bring out the pictures that a decoder holds.
constexpr std::int64_t kPacketsAfterGop = 64;

/// The index in `index.starts` of the last random access point from which `frame` can be decoded.
std::size_t start_of(const Index& index, std::int64_t frame) {
  return std::ranges::upper_bound(index.starts, frame, {}, &RandomAccessPoint::frame) -
         index.starts.begin() - 1;
}

Span make_span(const Index& index, std::span<const std::int64_t> frames) {
  const RandomAccessPoint start = index.starts[start_of(index, frames.front())];
  Span span{index.stream, start.packet, {}, {frames.begin(), frames.end()}, {}};
  if (!index.images.empty()) {
    for (const auto frame : frames) span.images.push_back(index.images[frame]);
  }
  if (index.packets.empty()) return span;
  const auto first = index.starts.begin();
  span.starts.assign(first + static_cast<std::ptrdiff_t>(start_of(index, frames.front())),
                     first + static_cast<std::ptrdiff_t>(start_of(index, frames.back())) + 1);
  const bool has_fields = index.stream->split_fields || index.stream->counted;
  std::size_t missing = frames.size();
  std::int64_t end = std::ssize(index.packets);
  // Which frames damage touches shows only if the decoder also gets the packets after the wanted.
  const bool irregular = index.stream->irregular;
  if (const std::size_t next = start_of(index, frames.back()) + 1;
      irregular && next < index.starts.size())
    end = std::min(end, index.starts[next].packet + kPacketsAfterGop);
  for (auto i = start.packet; i < end; ++i) {
    Packet packet = index.packets[i];
    const bool second_field =
        has_fields && packet.frame < 0 && i > start.packet && index.packets[i - 1].frame >= 0;
    if (missing == 0 && !second_field && !irregular) break;
    if (std::ranges::binary_search(frames, packet.frame)) --missing;
    // The leading pictures of an open GOP belong to the span before.
    const std::int32_t frame = index.packets[second_field ? i - 1 : i].frame;
    if (frame >= 0 && frame < start.frame) packet.frame = Packet::kUndecodable;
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
  // Continuing the span costs nothing extra when the next wanted frame is in the same GOP, or when
  // its GOP starts right after this frame.
  const auto continues = [&](std::int64_t frame, std::int64_t next) {
    const RandomAccessPoint& start = index.starts[start_of(index, next)];
    return !index.images.empty() || start.frame <= frame + (start.restarts ? 0 : 1);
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

std::vector<Span> split_into_gops(const Span& span) {
  if (span.starts.empty()) return {span};
  Index index{span.stream, span.packets, span.starts, {}, {}};
  for (RandomAccessPoint& start : index.starts) start.packet -= span.first_packet;
  std::vector<Span> gops;
  for (std::span<const std::int64_t> rest = span.frames; !rest.empty();) {
    const std::size_t count = share_length(index, rest, 1);
    Span& gop = gops.emplace_back(make_span(index, rest.first(count)));
    gop.first_packet += span.first_packet;
    gop.starts.front().packet = gop.first_packet;
    rest = rest.subspan(count);
  }
  return gops;
}

}  // namespace reelfeed
