#include "loader/forecast.hpp"

#include "media/video_index.hpp"
#include "reelfeed/video.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

using Frames = std::vector<std::int64_t>;

/// Each request takes `busy`, and comes a millisecond after the one before has ended.
Habit habit_of(const std::vector<Frames>& requests, std::int64_t video_frames = 1000,
               std::chrono::microseconds busy = std::chrono::milliseconds(5)) {
  Habit habit;
  Clock::time_point now;
  for (const Frames& frames : requests) {
    habit.observe(frames, video_frames, now += std::chrono::milliseconds(1));
    habit.served(now += busy);
  }
  return habit;
}

TEST(Habit, ForeseesRequestsThatMoveOnEvenly) {
  const Habit chunks = habit_of({{0, 4, 8}, {12, 16, 20}});
  EXPECT_TRUE(chunks.is_eager());
  EXPECT_EQ(chunks.ahead(2, 1000), (Frames{36, 40, 44}));
  EXPECT_EQ(chunks.ahead(2, 41), (Frames{36, 40}));
  const Habit samples = habit_of({{700}, {5}, {35}, {65}});
  EXPECT_TRUE(samples.is_eager());
  EXPECT_EQ(samples.ahead(1, 1000), (Frames{95}));
}

TEST(Habit, DoesNotBetOnChanceAClipOrASlowCaller) {
  EXPECT_FALSE(habit_of({{5}, {35}}).is_eager());
  EXPECT_FALSE(habit_of({{5}, {35}, {65}, {96}}).is_eager());
  EXPECT_FALSE(habit_of({{5}, {35}, {65}, {}}).is_eager());
  EXPECT_FALSE(habit_of({{9, 0}, {29, 20}, {49, 40}}).is_eager());
  EXPECT_FALSE(habit_of({{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}}).is_eager());
  EXPECT_FALSE(habit_of({{5}, {35}, {65}}, 1000, std::chrono::microseconds(100)).is_eager());
}

TEST(Forecast, StartsAtTheNextGroupAndKeepsToItsRoom) {
  const Index index = test::plain_index(200, {0, 60, 120, 180});
  const Habit habit = habit_of({{0, 5}, {10, 15}});
  const auto plan =
      Forecast::plan(habit, test::plain_index(400, {0, 60, 120, 180, 240, 300, 360}), 100, 5000, 7)
          .value();
  EXPECT_EQ(habit.ahead(plan.first, 200), (Frames{60, 65}));
  EXPECT_EQ(plan.bytes, 5000);
  EXPECT_FALSE(Forecast::plan(habit, index, 100, 2000, 7));
  EXPECT_EQ(Forecast::plan(habit_of({{130, 135}, {140, 145}}), index, 100, 2000, 7).value().depth,
            2);
  EXPECT_FALSE(Forecast::plan(habit_of({{170, 175}, {180, 185}}), index, 100, 5000, 7));
}

/// Without a GPU no Video makes one, but it works on any team.
class ForecastOnCpu : public testing::Test {
 protected:
  static constexpr std::int64_t kFrames = 300;

  Forecast start(const Forecast::Plan& plan) {
    return {team_, customer_, {index_, {}, customer_->format.recipe(*index_->stream, 0)}, plan, {}};
  }

  /// With room for no more than it needs.
  std::optional<Forecast::Plan> tightest_plan(const Habit& habit) const {
    for (std::size_t room = 1; room < 2000; ++room) {
      if (auto plan = Forecast::plan(habit, *index_, 1, room, 3)) return plan;
    }
    return std::nullopt;
  }

  const std::string file_ = test::fixture(
      "forecast.mp4",
      "-f lavfi -i testsrc2=s=64x48:r=30 -frames:v 300 -g 37 -force_key_frames 0.1,0.2,3,3.1,7 "
      "-pix_fmt yuv420p");
  const FrameOptions options_{.device = "cpu", .threads = 3};
  const std::shared_ptr<Customer> customer_ = std::make_shared<Customer>(options_, false);
  Team& team_ = Team::of(options_, *customer_);
  Pulse pulse_;
  const std::shared_ptr<const Index> index_ =
      std::make_shared<const Index>(index_video({file_}, pulse_));
};

TEST_F(ForecastOnCpu, GivesEveryRequestOfAHabitItsOwnFrames) {
  const Tensor whole = Video(file_, options_).read(test::numbers_below(kFrames));
  const std::size_t frame_bytes = whole.bytes() / kFrames;
  test::Dice dice(5);
  for (int round = 0; round < 40; ++round) {
    const int shift = dice.roll(1, dice.flip() ? 5 : 40);
    std::vector<Frames> requests(3);
    for (int i = dice.roll(1, 6), frame = dice.roll(0, 9); i > 0; --i, frame += dice.roll(0, 9)) {
      for (int n = 0; n < 3; ++n) requests[n].push_back(frame + n * shift);
    }
    const Habit habit = habit_of(requests, kFrames);
    const Forecast::Plan plan = tightest_plan(habit).value();
    Forecast forecast = start(plan);
    for (std::int64_t step = 1; !habit.ahead(step, kFrames).empty(); ++step) {
      const auto order = forecast.take();
      ASSERT_EQ(order != nullptr, step >= plan.first) << "round " << round;
      if (!order) continue;
      order->wait({});
      ASSERT_FALSE(order->failure(0)) << "round " << round;
      const Tensor tensor = order->take_tensor();
      std::string wanted;
      for (const std::int64_t frame : habit.ahead(step, kFrames)) {
        wanted.append(whole.data<char>() + frame * frame_bytes, frame_bytes);
      }
      ASSERT_TRUE(wanted == std::string_view(tensor.data<char>(), tensor.bytes()));
    }
    EXPECT_FALSE(forecast.take());
  }
}

TEST_F(ForecastOnCpu, SettlesAnOrderThatOutlivesIt) {
  const Forecast::Plan plan = tightest_plan(habit_of({{10}, {11}})).value();
  std::shared_ptr<Order> order;
  for (Forecast forecast = start(plan); !order;) order = forecast.take();
  int polls = 0;
  EXPECT_NO_THROW(order->wait([&] {
    if (++polls > 1000) throw Cancelled();
  }));
}

TEST_F(ForecastOnCpu, EndsWhenItIsLeft) {
  Forecast forecast = start(tightest_plan(habit_of({{10}, {11}})).value());
  for (int i = 0; i < 1000 && !forecast.has_ended(); ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  EXPECT_TRUE(forecast.has_ended());
}

}  // namespace
}  // namespace reelfeed
