#include "curate/clip_frames.hpp"

#include <gtest/gtest.h>

#include <random>

namespace reelfeed {
namespace {

/// GOPs of any length, some of which have leading pictures.
Index index_with_open_gops(std::mt19937& random) {
  Index index{std::make_shared<Stream>(), {}, {}, {0}, {}};
  for (std::int32_t next = 0; next < 60;) {
    const auto leading = static_cast<std::int32_t>(next == 0 ? 0 : random() % 3);
    const auto trailing = static_cast<std::int32_t>(random() % 8);
    index.starts.push_back({std::ssize(index.packets), next + leading});
    index.packets.push_back({0, 1, next + leading});
    for (std::int32_t i = 0; i <= leading + trailing; ++i) {
      if (i != leading) index.packets.push_back({0, 1, next + i});
      index.times.push_back(index.times.back() + 1);
    }
    next += leading + trailing + 1;
  }
  return index;
}

TEST(ClipFrames, GopRangesAreTheNearestThatWholeGopsShow) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const Index index = index_with_open_gops(random);
    const auto first = static_cast<std::int64_t>(random() % 59);
    const Scene range(first, first + 1 + random() % (60 - first));
    Scene outer(0, index.frames());
    Scene inner;
    // The packets before a point show as many frames as they are.
    std::vector<std::int64_t> stops{index.frames()};
    for (const RandomAccessPoint& point : index.starts) stops.push_back(point.packet);
    for (const RandomAccessPoint& point : index.starts) {
      for (const std::int64_t stop : stops) {
        const std::int64_t length = stop - point.frame;
        if (point.frame <= first && stop >= range.second && length < outer.second - outer.first)
          outer = {point.frame, stop};
        if (point.frame >= first && stop <= range.second && length > inner.second - inner.first)
          inner = {point.frame, stop};
      }
    }
    EXPECT_EQ(widen_to_gops(index, range), outer);
    EXPECT_EQ(narrow_to_gops(index, range), inner);
  }
}

}  // namespace
}  // namespace reelfeed
