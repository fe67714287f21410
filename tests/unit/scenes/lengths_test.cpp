#include "scenes/lengths.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace reelfeed {
namespace {

TEST(SceneLengths, PartsCoverTheRangeKeepTheCutsAndAreNotTooLong) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    auto stream = std::make_shared<Stream>();
    stream->time_base = {1, 100};
    Index index{stream, {}, {}, {0}, {}};
    const bool steady = trial % 2 == 0;
    for (int n = 0; n < 200; ++n)
      index.times.push_back(index.times.back() + (steady ? 4 : 1 + std::int64_t(random() % 30)));
    const Scene whole(random() % 50, 150 + random() % 51);
    std::vector<std::int64_t> cuts;
    for (std::int64_t n = 1; n < whole.second - whole.first; ++n) {
      if (random() % 40 == 0) cuts.push_back(n);
    }
    const auto most = static_cast<std::int64_t>(1 + random() % 150);
    const auto parts = divide(index, whole, cuts, {0, static_cast<double>(most) / 100});

    std::int64_t next = whole.first;
    for (const auto& [first, stop] : parts) {
      ASSERT_EQ(first, next);
      ASSERT_GT(stop, first);
      EXPECT_TRUE(stop == first + 1 || index.times[stop] - index.times[first] <= most);
      next = stop;
    }
    EXPECT_EQ(next, whole.second);
    for (const std::int64_t cut : cuts)
      EXPECT_EQ(std::ranges::count(parts, whole.first + cut, &Scene::first), 1);
    if (!steady) continue;
    const auto equal = divide(index, whole, {}, {0, static_cast<double>(most) / 100});
    const std::int64_t frames = whole.second - whole.first;
    const std::int64_t longest = std::max<std::int64_t>(most / 4, 1);
    ASSERT_EQ(std::ssize(equal), (frames + longest - 1) / longest);
    for (const auto& [first, stop] : equal) EXPECT_LE(stop - first - frames / std::ssize(equal), 1);
  }
}

}  // namespace
}  // namespace reelfeed
