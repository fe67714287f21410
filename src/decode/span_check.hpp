#pragma once
#include <optional>
#include <set>
#include <string_view>

#include "decode/decoder.hpp"

namespace reelfeed {

/// Holds a decoder to the index: each packet must give the frame that the index says, in the
/// order that it says. Packets are named by their place in the span. A mismatch throws
/// DecoderGaveUp.
class SpanCheck {
 public:
  explicit SpanCheck(const Span& span) : span_(span) {}

  void sent(std::int64_t packet);
  /// A picture came out. Returns its place in `Span::frames`, if it is wanted.
  std::optional<std::size_t> shown(std::int64_t packet);
  /// The first packet sent whose picture has not come out, or -1.
  std::int64_t oldest_due() const { return due_.empty() ? -1 : *due_.begin(); }
  /// Whether the pictures of all packets before this one have come out.
  bool settled(std::int64_t packet) const { return due_.empty() || *due_.begin() > packet; }
  /// The decoder found a fault in a packet. Throws InputError, since no other decoder can make
  /// that good, unless the packet is known to be undecodable.
  void damaged(std::int64_t packet, std::string_view cause) const;
  /// The decoder has no more pictures.
  void finish() const;

 private:
  [[noreturn]] void missing(std::int64_t frame) const;

  const Span& span_;
  std::set<std::int64_t> due_;
  std::size_t delivered_ = 0;
};

}  // namespace reelfeed
