#include <thread>

#include "core/budget.hpp"
#include "core/pool.hpp"
#include "core/text.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

TEST(Budget, GrantsAnOversizedRequestOnlyWhenNothingIsHeld) {
  Budget budget(10);
  auto large = budget.try_reserve(100);
  ASSERT_TRUE(large);
  EXPECT_FALSE(budget.try_reserve(1));
  large.reset();
  const auto small = budget.try_reserve(6);
  EXPECT_TRUE(small);
  EXPECT_FALSE(budget.try_reserve(5));
  EXPECT_TRUE(budget.try_reserve(4));
}

TEST(Budget, IsNeverExceededByManyThreads) {
  Budget budget(10);
  const CancelToken cancel;
  std::atomic<int> held{0};
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 8; ++seed) {
    threads.emplace_back([&, seed] {
      test::Dice dice(seed);
      for (int i = 0; i < 500; ++i) {
        const int amount = dice.roll(1, 7);
        const auto reservation = budget.reserve(amount, cancel);
        EXPECT_LE(held += amount, 10);
        std::this_thread::yield();
        held -= amount;
      }
    });
  }
}

TEST(Budget, StopsWaitingWhenTheRunStops) {
  Budget budget(1);
  CancelToken cancel;
  const auto all = budget.reserve(1, cancel);
  cancel.stop();
  EXPECT_THROW((void)budget.reserve(1, cancel), Cancelled);
}

TEST(Pool, ReusesTheBestIdleObject) {
  Pool<int> pool;
  int made = 0;
  const auto make = [&] { return std::make_unique<int>(++made); };
  {
    const auto first = pool.take(make);
    const auto second = pool.take(make);
    const auto third = pool.take(make);
  }
  EXPECT_EQ(*pool.take(make, [](int value) { return value == 2; }), 2);
  EXPECT_EQ(made, 3);
}

TEST(Text, SortsDigitsByValue) {
  const std::vector<std::string> sorted{
      "", "a", "a01", "a1", "a2", "a10", "a10b", "a99999999999999999999", "b0"};
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    for (std::size_t k = 0; k < sorted.size(); ++k) {
      EXPECT_EQ(natural_less(sorted[i], sorted[k]), i < k) << sorted[i] << " and " << sorted[k];
    }
  }
}

TEST(Text, ParsesOnlyWholeFiniteNumbers) {
  EXPECT_EQ(parse_number<double>("-1.5"), -1.5);
  for (const char* wrong : {"", "1x", " 1", "nan", "inf", "1e999"}) {
    EXPECT_FALSE(parse_number<double>(wrong)) << wrong;
  }
}

}  // namespace
}  // namespace reelfeed
