#pragma once
#include "core/frame.hpp"

namespace reelfeed {

/// Reads bits, the most significant first. Past the end it gives zeros, and is no longer good().
class BitReader {
 public:
  /// If `escaped`, it steps over the emulation prevention bytes of H.264 and HEVC.
  explicit BitReader(Bytes bytes, bool escaped = false) : bytes_(bytes), escaped_(escaped) {}

  bool good() const { return at_ < bytes_.size() || (at_ == bytes_.size() && bit_ == 0); }
  bool flag() {
    const bool set = at_ < bytes_.size() && (bytes_[at_] << bit_ & 128) != 0;
    if (++bit_ == 8) {
      bit_ = 0;
      ++at_;
      if (escaped_ && at_ >= 2 && at_ < bytes_.size() && bytes_[at_] == 3 && bytes_[at_ - 1] == 0 &&
          bytes_[at_ - 2] == 0) {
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
  Bytes bytes_;
  bool escaped_;
  std::size_t at_ = 0;
  int bit_ = 0;
};

}  // namespace reelfeed
