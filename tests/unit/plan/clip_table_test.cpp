#include "plan/clip_table.hpp"

#include <cmath>
#include <numeric>

#include "core/random.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

struct AnyRows {
  explicit AnyRows(test::Dice& dice) {
    for (int left = dice.roll(1, 30); left > 0; --left) {
      counts.push_back(dice.roll(counts.empty() ? 1 : 0, 4));
      weights.push_back(dice.roll(weights.empty() ? 1 : 0, 20) / 7.0);
      buckets.push_back(dice.roll(0, 3));
    }
  }

  std::vector<std::int64_t> counts;
  std::vector<double> weights;
  std::vector<int> buckets;
};

TEST(ClipTable, EqualWeightsDrawEveryClipOnceFromItsBucket) {
  test::Dice dice(21);
  Random random{21};
  for (int round = 0; round < 1000; ++round) {
    const AnyRows rows(dice);
    const ClipTable table(rows.counts, std::vector(dice.flip() ? rows.counts.size() : 0, 0.3),
                          rows.buckets);
    std::vector<std::int64_t> clips;
    for (std::int64_t draw = 0; draw < table.clips(); ++draw) {
      const auto [clip, row, window] = table.resolve(draw, random.between(0, 1));
      ASSERT_EQ(table.bucket_of(draw), rows.buckets[row]);
      ASSERT_EQ(table.bucket_of(table.draw_beside(draw, random.bits())), rows.buckets[row]);
      ASSERT_EQ(clip, std::reduce(rows.counts.begin(), rows.counts.begin() + row) + window);
      clips.push_back(clip);
    }
    std::ranges::sort(clips);
    ASSERT_EQ(clips, test::numbers_below(std::reduce(rows.counts.begin(), rows.counts.end())));
  }
}

TEST(ClipTable, RowsAreDrawnInProportionToTheirWeights) {
  constexpr int kEpochs = 200;
  test::Dice dice(22);
  Random random{22};
  for (int round = 0; round < 50; ++round) {
    const AnyRows rows(dice);
    const ClipTable table(rows.counts, rows.weights, {});
    const double per_draw =
        std::inner_product(rows.weights.begin(), rows.weights.end(), rows.counts.begin(), 0.0) /
        static_cast<double>(table.clips());
    std::vector<double> mean_errors(rows.counts.size());
    for (int epoch = 0; epoch < kEpochs; ++epoch) {
      std::vector<int> times(rows.counts.size());
      for (std::int64_t draw = 0; draw < table.clips(); ++draw)
        ++times[table.resolve(draw, random.between(0, 1)).row];
      for (std::size_t row = 0; row < times.size(); ++row) {
        const double expected =
            rows.weights[row] * static_cast<double>(rows.counts[row]) / per_draw;
        ASSERT_LT(std::abs(times[row] - expected), expected > 0 ? 2 : 0.5);
        mean_errors[row] += (times[row] - expected) / kEpochs;
      }
    }
    // At most two of a row's draws are uncertain, so the mean's deviation is 0.05 at most.
    for (const double error : mean_errors) ASSERT_NEAR(error, 0, 0.22);
  }
}

TEST(ClipTable, ALightBucketKeepsADraw) {
  const ClipTable table(std::vector<std::int64_t>{9, 1, 1}, std::vector{1e308, 1e300, 0.0},
                        std::vector{2, 0, 1});
  EXPECT_THAT(table.bucket_draws(), testing::ElementsAre(1, 0, 10));
  EXPECT_EQ(table.resolve(0, 0.999).row, 1);
}

}  // namespace
}  // namespace reelfeed
