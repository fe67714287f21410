#pragma once
#include "core/frame.hpp"

namespace reelfeed {

/// Reads the bits of a NAL unit, without its emulation prevention bytes. Past the end it gives
/// zeros, and is no longer good().
class NalReader {
 public:
  explicit NalReader(Bytes unit) : unit_(unit) {}

  bool good() const { return at_ < unit_.size() || (at_ == unit_.size() && bit_ == 0); }
  bool flag() {
    const bool set = at_ < unit_.size() && (unit_[at_] << bit_ & 128) != 0;
    if (++bit_ == 8) {
      bit_ = 0;
      ++at_;
      if (at_ >= 2 && at_ < unit_.size() && unit_[at_] == 3 && unit_[at_ - 1] == 0 &&
          unit_[at_ - 2] == 0) {
        ++at_;
      }
    }
    return set;
  }
  void skip(std::size_t count) {
    while (count-- > 0 && good()) flag();
  }
  std::int64_t bits(int count) {
    std::int64_t value = 0;
    while (count-- > 0) value = value << 1 | (flag() ? 1 : 0);
    return value;
  }
  /// An unsigned Exp-Golomb code. A signed one is as long.
  std::int64_t number() {
    int zeros = 0;
    while (zeros < 32 && !flag()) ++zeros;
    return (std::int64_t{1} << zeros) - 1 + bits(zeros);
  }
  void skip_numbers(std::int64_t count) {
    while (count-- > 0 && good()) number();
  }

 private:
  Bytes unit_;
  std::size_t at_ = 0;
  int bit_ = 0;
};

}  // namespace reelfeed
