#pragma once
#include <cstdint>
#include <initializer_list>

namespace reelfeed {

/// SplitMix64, started from a list of numbers. Unlike the standard library's distributions it
/// gives the same on every machine, and seeds that users have stored depend on that.
class Random {
 public:
  Random(std::initializer_list<std::uint64_t> key) {
    for (const std::uint64_t part : key) state_ = bits() ^ part;
  }

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }
  /// From 0 to `count` - 1.
  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(bits() % count); }
  double between(double least, double most) {
    return least + (most - least) * (static_cast<double>(bits() >> 11) * 0x1p-53);
  }

  bool operator==(const Random&) const = default;

 private:
  std::uint64_t state_ = 0;
};

}  // namespace reelfeed
