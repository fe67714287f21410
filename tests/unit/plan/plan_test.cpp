#include <algorithm>
#include <cmath>
#include <set>

#include "plan/selection.hpp"
#include "plan/spans.hpp"
#include "reelfeed/error.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Selection, SlicesAsPythonDoes) {
  const Index index = test::plain_index(10, {0});
  const auto slice = [&](const char* text) {
    return select_frames(index, {.frames = Slice::parse(text)});
  };
  EXPECT_THAT(slice("2:9:3"), ElementsAre(2, 5, 8));
  EXPECT_THAT(slice("-2:"), ElementsAre(8, 9));
  EXPECT_THAT(slice(":-8"), ElementsAre(0, 1));
  EXPECT_THAT(slice("7:100"), ElementsAre(7, 8, 9));
  EXPECT_THAT(slice("1::9223372036854775807"), ElementsAre(1));
  EXPECT_THAT(slice("4"), ElementsAre(4));
  EXPECT_THAT(slice("-1"), ElementsAre(9));
  EXPECT_THAT(slice("10"), IsEmpty());
  for (const char* wrong : {"", "a", "1:2:3:4", "1.5"})
    EXPECT_THROW(Slice::parse(wrong), UsageError);
}

TEST(Selection, TakesTheFrameOnScreen) {
  Index index = test::plain_index(5, {0}, {1, 1000});
  index.times = {500, 533, 567, 1500, 1533, 1567};  // Rounded to milliseconds, with a pause.
  EXPECT_THAT(select_frames(index, {.start = 2 / 30.0, .end = 1.01}), ElementsAre(2, 3));
  EXPECT_THAT(select_frames(index, {.start = 0.5, .end = 1.0}), ElementsAre(2));
  EXPECT_THAT(select_frames(index, {.fps = 2}), ElementsAre(0, 2, 3));
  EXPECT_THAT(select_frames(index, {.fps = 30}), ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(select_frames(index, {.start = 1.1}), IsEmpty());
}

TEST(Selection, FindsAFrameByItsTrueTimeHoweverThatWasRounded) {
  test::Dice dice(3);
  for (const int ticks_a_second : {600, 1000, 15360, 90000}) {
    for (const double rate : {24000 / 1001.0, 30000 / 1001.0, 30.0, 60.0}) {
      constexpr int kFrames = 200'000;
      Index index = test::plain_index(kFrames, {0}, {1, ticks_a_second});
      const double origin = dice.roll(0, 999) / 777.0;
      for (int n = 0; n <= kFrames; ++n) {
        index.times[n] = std::llround((origin + n / rate) * ticks_a_second);
      }
      for (int round = 0; round < 500; ++round) {
        const int n = dice.roll(1, kFrames - 1);
        const double stored = index.seconds(n);
        for (const double time : {n / rate, double{static_cast<float>(n / rate)}, stored - 1e-4,
                                  double{static_cast<float>(stored)}, stored + 0.6 / rate}) {
          ASSERT_EQ(frame_on_screen(index, time), n)
              << ticks_a_second << " " << rate << " " << time;
          ASSERT_EQ(select_frames(index, {.count = 1, .start = time}).at(0), n);
        }
        ASSERT_EQ(frame_on_screen(index, stored - 3e-3), n - 1);
      }
    }
  }
}

TEST(Selection, ATimeThatIsAFramesOwnIsNeverRoundedToTheNext) {
  Index index = test::plain_index(4, {0}, {1, 90000});
  index.times = {0, 3000, 3001, 6000, 9000};
  for (int n = 0; n < 4; ++n) EXPECT_EQ(frame_on_screen(index, index.seconds(n)), n);
}

TEST(Selection, ByRateAgreesWithSamplingEachTime) {
  test::Dice dice(1);
  for (int round = 0; round < 300; ++round) {
    Index index = test::plain_index(dice.roll(1, 60), {0}, {1, 90000});
    for (std::size_t i = 1; i < index.times.size(); ++i) {
      index.times[i] = index.times[i - 1] + (dice.roll(0, 9) == 0 ? 0 : 20 * dice.roll(1, 450));
    }
    // Times that differ at all differ by 20 ticks, which is more than rounding.
    const int step = 20 * dice.roll(5, 1000);
    const int start = 20 * dice.roll(1, 1000);
    std::set<std::int64_t> expected;
    for (std::int64_t time = start; time < index.times.back(); time += step) {
      expected.insert(std::ranges::upper_bound(index.times, time) - index.times.begin() - 1);
    }
    ASSERT_THAT(select_frames(index, {.fps = 90000.0 / step, .start = start / 90000.0}),
                testing::ElementsAreArray(expected))
        << "round " << round;
  }
}

TEST(Selection, SpreadsACountFromFirstToLast) {
  const Index index = test::plain_index(11, {0});
  EXPECT_THAT(select_frames(index, {.count = 4}), ElementsAre(0, 3, 7, 10));  // round(linspace)
  EXPECT_THAT(select_frames(index, {.count = 1}), ElementsAre(0));
  EXPECT_EQ(select_frames(index, {.count = 99}), test::numbers_below(11));
}

TEST(Selection, ReadsTimes) {
  EXPECT_EQ(parse_time("1:01:30.5"), 3690.5);
  for (const char* wrong : {"", "-1", "1:", "1:2:3:4", "1s"})
    EXPECT_THROW(parse_time(wrong), UsageError);
}

TEST(Spans, CoverEachWantedFrameOnceAndDecodeNoGopTwiceOrInVain) {
  test::Dice dice(2);
  for (int round = 0; round < 300; ++round) {
    const int total = dice.roll(1, 200);
    std::vector<int> starts;
    for (int at = 0; at < total; at += dice.roll(1, 40)) starts.push_back(at);
    const Index index = test::plain_index(total, starts);
    auto wanted = test::numbers_below(total);
    const int sparseness = dice.roll(0, 30);
    std::erase_if(wanted, [&](auto) { return dice.roll(0, sparseness) > 0; });

    // Each GOP is needed from its start to its last wanted frame.
    std::set<std::int64_t> needed;
    for (const auto frame : wanted) {
      for (auto n = frame; needed.insert(n).second && !std::ranges::binary_search(starts, n); --n) {
      }
    }
    std::vector<std::int64_t> given;
    std::vector<std::int64_t> decoded;
    for (std::span rest(wanted); !rest.empty();) {
      const std::size_t least = dice.roll(0, 20);
      const std::size_t count = share_length(index, rest, least);
      ASSERT_GE(count, std::clamp<std::size_t>(least, 1, rest.size()));
      for (const Span& span : make_spans(index, rest.first(count))) {
        given.insert(given.end(), span.frames.begin(), span.frames.end());
        for (const Packet& packet : span.packets) decoded.push_back(packet.position);
      }
      rest = rest.subspan(count);
    }
    ASSERT_EQ(given, wanted) << "round " << round;
    ASSERT_THAT(decoded, testing::ElementsAreArray(needed)) << "round " << round;
  }
}

TEST(Spans, GiveTheLeadingPicturesOfAnOpenGopToTheSpanBefore) {
  Index index = test::plain_index(6, {0});
  index.packets = {{0, 1, 0}, {1, 1, 1}, {2, 1, 4}, {3, 1, 2}, {4, 1, 3}, {5, 1, 5}};
  index.starts = {{0, 0}, {2, 4}};
  const auto frames = test::numbers_below(6);
  ASSERT_EQ(share_length(index, frames, 1), 4U);
  EXPECT_EQ(make_spans(index, std::span(frames).first(4)).front().packets.size(), 5U);
  const Span second = make_spans(index, std::span(frames).subspan(4)).front();
  EXPECT_EQ(second.first_packet, 2);
  EXPECT_EQ(second.packets[1].frame, Packet::kUndecodable);
}

}  // namespace
}  // namespace reelfeed
