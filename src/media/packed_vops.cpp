#include "media/packed_vops.hpp"

#include <utility>

#include "media/bit_reader.hpp"
#include "media/mpeg_headers.hpp"

namespace reelfeed {

PackedVops::PackedVops(Bytes extradata) {
  StartCodes codes(extradata);
  read_headers(codes);
}

void PackedVops::read_headers(StartCodes& codes) {
  for (; codes && codes.code() != mpeg4::kVop; codes.next()) {
    if (mpeg4::is_vol(codes.code())) time_bits_ = vop_time_bits(codes.rest());
    announced_ |= codes.code() == mpeg4::kUserData && announces_packing(codes.rest());
  }
}

void PackedVops::add(Bytes packet) {
  constexpr int kBidirectional = 2;
  constexpr std::size_t kShortestVop = 6;
  const std::size_t number = packets_++;
  StartCodes codes(packet);
  read_headers(codes);
  if (!announced_) return;
  const bool held = std::exchange(holds_vop_, false);
  if (!codes) {
    if (held && packet.size() > kLongestUncodedVop) damaged_.push_back(number);
    return;
  }

  BitReader bits(codes.rest());
  const std::int64_t type = bits.bits(2);
  bool same_second = true;
  while (bits.flag()) same_second = false;
  bits.skip(1);
  const std::int64_t ticks = bits.bits(time_bits_.value_or(0));
  bits.skip(1);
  const bool coded = bits.flag();
  if (type == kBidirectional) {
    holds_vop_ = held;
    // What precedes it is the rest of the reference VOP.
    if (codes.offset() >= kShortestVop) damaged_.push_back(number);
  } else if (time_bits_ && coded) {
    reference_ = Reference{number, ticks};
  } else if (const auto last = std::exchange(reference_, std::nullopt);
             last && !held && same_second && ticks == last->ticks && last->packet > 0) {
    // The placeholder has no B-VOP to stand for. At the start, a cut may have removed that.
    damaged_.push_back(last->packet);
  }

  codes.next();
  while (codes && codes.code() != mpeg4::kVop) codes.next();
  if (codes) packs_ = holds_vop_ = true;
}

}  // namespace reelfeed
