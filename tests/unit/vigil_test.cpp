#include "loader/vigil.hpp"

#include <future>
#include <latch>

#include "core/host.hpp"
#include "loader/team.hpp"
#include "reelfeed/video.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

/// Whether two openings, `gap` apart, begin a vigil.
bool begins_vigil(Clock::duration gap, int cores, std::optional<int> running) {
  const auto start = Clock::now();
  const auto count = [&] { return running; };
  Vigil vigil;
  vigil.note_opening(start, cores, count);
  EXPECT_FALSE(vigil.lasts(start));
  vigil.note_opening(start + gap, cores, count);
  EXPECT_FALSE(vigil.lasts(start + gap + Vigil::kLength));
  return vigil.lasts(start + gap);
}

TEST(Vigil, NeedsOpeningsInQuickSuccessionAndIdleCores) {
  constexpr auto kSoon = Vigil::kLength / 2;
  EXPECT_TRUE(begins_vigil(kSoon, 16, 6));
  EXPECT_TRUE(begins_vigil(kSoon, 6, 1));
  EXPECT_FALSE(begins_vigil(Vigil::kLength, 16, 1));
  EXPECT_FALSE(begins_vigil(kSoon, 16, 7));
  EXPECT_FALSE(begins_vigil(kSoon, 5, 1));
  EXPECT_FALSE(begins_vigil(kSoon, 16, std::nullopt));
}

TEST(Vigil, CountsTheThreadsThatWantACore) {
  if (!running_threads()) GTEST_SKIP() << "this kernel does not count running threads";
  constexpr int kBusy = 8;
  std::latch started(kBusy);
  std::vector<std::jthread> threads;
  threads.reserve(kBusy);
  for (int i = 0; i < kBusy; ++i) {
    threads.emplace_back([&](const std::stop_token& stop) {
      started.count_down();
      while (!stop.stop_requested()) std::this_thread::yield();
    });
  }
  started.wait();
  EXPECT_GT(running_threads(), kBusy);
}

TEST(Vigil, LosesNoRequestAsItBeginsAndEnds) {
  const std::string file = test::fixture(
      "vigil.mp4", "-f lavfi -i testsrc2=s=160x96:r=30 -frames:v 24 -g 4 -pix_fmt yuv420p");
  const FrameOptions options{.device = "cpu", .threads = 5};
  const Tensor all = Video(file, options).read(test::numbers_below(24));
  const std::size_t frame_bytes = all.bytes() / 24;
  Customer customer(options, false);
  Vigil& vigil = Team::of(options, customer).vigil();
  const auto ask = [&](unsigned seed) {
    test::Dice dice(seed);
    for (int round = 0; round < 100; ++round) {
      // It has up to 2 ms left.
      const auto then =
          Clock::now() - Vigil::kLength + std::chrono::microseconds(dice.roll(0, 2000));
      for (int i = 0; i < 2; ++i) vigil.note_opening(then, 16, [] { return 1; });
      const std::array<std::int64_t, 2> frames{dice.roll(0, 23), dice.roll(0, 23)};
      const Tensor pair = Video(file, options).read(frames);
      for (std::size_t i = 0; i < frames.size(); ++i) {
        EXPECT_TRUE(
            std::ranges::equal(std::span(pair.data<char>() + i * frame_bytes, frame_bytes),
                               std::span(all.data<char>() + frames[i] * frame_bytes, frame_bytes)));
      }
    }
  };
  const auto other = std::async(std::launch::async, ask, 1);
  ask(2);
}

}  // namespace
}  // namespace reelfeed
