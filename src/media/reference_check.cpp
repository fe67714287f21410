#include "media/reference_check.hpp"

#include <utility>

namespace reelfeed {

ReferenceCheck::ReferenceCheck(const Stream& stream) : bitstream_(stream) { read_extradata(); }

void ReferenceCheck::change_extradata(Stream stream, Bytes extradata) {
  stream.extradata.assign(extradata.begin(), extradata.end());
  bitstream_ = Bitstream(stream);
  read_extradata();
}

void ReferenceCheck::read_extradata() {
  for (const Bytes unit : bitstream_.extradata_units()) take(unit, false);
}

bool ReferenceCheck::take(Bytes unit, bool recovers) {
  return bitstream_.codec() == Bitstream::Codec::h264 ? h264_.lacks_reference(unit, recovers)
                                                      : hevc_.lacks_reference(unit);
}

bool ReferenceCheck::lacks_reference(Bytes packet) {
  const bool h264 = bitstream_.codec() == Bitstream::Codec::h264;
  bool lacks = false;
  bool after_sei = false;
  for (Bytes rest = packet; !rest.empty();) {
    const Bytes unit = take_unit(rest, bitstream_.length_bytes());
    if (unit.empty()) continue;
    const int type = h264 ? unit[0] & 31 : 0;
    after_sei |= type == 6;
    // A recovery point is in an SEI message before the picture's first slice.
    const bool recovers =
        type == 1 && std::exchange(after_sei, false) &&
        bitstream_.inspect(packet.first(unit.data() + 1 - packet.data())).entry == Entry::open;
    lacks |= take(unit, recovers);
  }
  return lacks;
}

}  // namespace reelfeed
