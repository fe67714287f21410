#include "decode/span_check.hpp"

#include <fmt/core.h>

namespace reelfeed {

void SpanCheck::sent(std::int64_t packet) {
  if (span_.packets[packet].frame >= 0) due_.insert(packet);
  // A frame may predict from a later picture that an edit list hides. Not every hidden packet
  // gives a picture, so the wait for one is bounded.
  constexpr std::int64_t kLongestWait = 34;
  const Stream& stream = *span_.stream;
  hidden_.erase(hidden_.begin(), hidden_.lower_bound(packet - kLongestWait));
  if (span_.packets[packet].frame == Packet::kHidden && stream.reorder_depth > 0 &&
      !stream.split_fields) {
    hidden_.insert(packet);
  }
}

bool SpanCheck::settled(std::int64_t packet) const {
  return due_.lower_bound(packet) == due_.begin() && hidden_.lower_bound(packet) == hidden_.begin();
}

std::optional<std::size_t> SpanCheck::shown(std::int64_t packet) {
  hidden_.erase(packet);
  const bool known = packet >= 0 && packet < std::ssize(span_.packets);
  if (known && span_.packets[packet].frame < 0) return std::nullopt;
  if (due_.erase(packet) == 0) {
    throw DecoderGaveUp(span_.stream->path,
                        fmt::format("the decoder shows a frame too many after packet {}",
                                    span_.first_packet + (known ? packet : 0)));
  }
  const std::int64_t frame = span_.packets[packet].frame;
  for (const std::int64_t other : due_) {
    if (span_.packets[other].frame < frame) missing(span_.packets[other].frame);
  }
  if (delivered_ == span_.frames.size() || frame < span_.frames[delivered_]) return std::nullopt;
  if (frame > span_.frames[delivered_]) missing(span_.frames[delivered_]);
  return delivered_++;
}

void SpanCheck::damaged(std::int64_t packet, std::string_view cause) const {
  const Packet& where = span_.packets[packet];
  if (where.frame == Packet::kUndecodable) return;
  const std::string frame =
      where.frame < 0 ? "a hidden frame" : fmt::format("frame {}", where.frame);
  throw InputError(span_.stream->path,
                   fmt::format("{} is damaged, near byte {} ({})", frame, where.position, cause));
}

void SpanCheck::finish() const {
  if (!due_.empty()) missing(span_.packets[*due_.begin()].frame);
  if (delivered_ < span_.frames.size()) missing(span_.frames[delivered_]);
}

void SpanCheck::missing(std::int64_t frame) const {
  throw DecoderGaveUp(span_.stream->path,
                      fmt::format("frame {} is damaged: the decoder does not show it", frame));
}

}  // namespace reelfeed
