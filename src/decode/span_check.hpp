#pragma once
#include <optional>
#include <set>
#include <string_view>

#include "decode/decoder.hpp"

namespace reelfeed {

/// Checks a decoder against the index: each packet must give the frame that the index says, in the
/// order that it says. Packets are identified by their index in the span. A mismatch throws
/// DecoderGaveUp.
class SpanCheck {
 public:
  explicit SpanCheck(const Span& span) : span_(span) {}

  void sent(std::int64_t packet);
  /// Call when a picture is output. Returns its index in `Span::frames`, if it is wanted.
  std::optional<std::size_t> shown(std::int64_t packet);
  /// The first packet sent whose picture has not come out, or -1.
  std::int64_t oldest_due() const { return due_.empty() ? -1 : *due_.begin(); }
  /// Whether the pictures of all packets before this one have come out.
  bool settled(std::int64_t packet) const;
  /// Call when the decoder has been drained, so that no hidden picture is waited for.
  void drained() { hidden_.clear(); }
  /// Call when the decoder reports damage in a packet. Unless the packet is known to be
  /// undecodable, throws InputError, since no other decoder can repair it.
  void damaged(std::int64_t packet, std::string_view cause) const;
  /// Call after the last picture. Throws if a frame is missing.
  void finish() const;

 private:
  [[noreturn]] void missing(std::int64_t frame) const;

  const Span& span_;
  std::set<std::int64_t> due_;
  std::set<std::int64_t> hidden_;  ///< Recent packets that may yet give a picture with no number.
  std::size_t delivered_ = 0;
};

}  // namespace reelfeed
