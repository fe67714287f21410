#pragma once
#include "media/bit_reader.hpp"

namespace reelfeed {

/// Reads the bits of a NAL unit, without its emulation prevention bytes.
class NalReader : public BitReader {
 public:
  explicit NalReader(Bytes unit) : BitReader(unit, true) {}
};

}  // namespace reelfeed
