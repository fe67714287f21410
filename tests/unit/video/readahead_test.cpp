#include "video/readahead.hpp"

#include "media/video_index.hpp"
#include "reelfeed/video.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

using Frames = std::vector<std::int64_t>;

/// Each request takes `busy`, and comes a millisecond after the one before has ended.
StrideDetector stride_of(const std::vector<Frames>& requests, std::int64_t video_frames = 1000,
                         std::chrono::microseconds busy = std::chrono::milliseconds(5)) {
  StrideDetector stride;
  Clock::time_point now;
  for (const Frames& frames : requests) {
    stride.observe(frames, video_frames, now += std::chrono::milliseconds(1));
    stride.served(now += busy);
  }
  return stride;
}

TEST(StrideDetector, PredictsRequestsWithAConstantStride) {
  const StrideDetector chunks = stride_of({{0, 4, 8}, {12, 16, 20}});
  EXPECT_TRUE(chunks.suits_readahead());
  EXPECT_EQ(chunks.ahead(2, 1000), (Frames{36, 40, 44}));
  EXPECT_EQ(chunks.ahead(2, 41), (Frames{36, 40}));
  const StrideDetector samples = stride_of({{700}, {5}, {35}, {65}});
  EXPECT_TRUE(samples.suits_readahead());
  EXPECT_EQ(samples.ahead(1, 1000), (Frames{95}));
}

TEST(StrideDetector, SuggestsNoReadaheadForChanceOneClipOrASlowCaller) {
  EXPECT_FALSE(stride_of({{5}, {35}}).suits_readahead());
  EXPECT_FALSE(stride_of({{5}, {35}, {65}, {96}}).suits_readahead());
  EXPECT_FALSE(stride_of({{5}, {35}, {65}, {}}).suits_readahead());
  EXPECT_FALSE(stride_of({{9, 0}, {29, 20}, {49, 40}}).suits_readahead());
  EXPECT_FALSE(stride_of({{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}}).suits_readahead());
  EXPECT_FALSE(
      stride_of({{5}, {35}, {65}}, 1000, std::chrono::microseconds(100)).suits_readahead());
}

TEST(Readahead, StartsAtTheNextGopAndKeepsToItsMemory) {
  const Index index = test::plain_index(200, {0, 60, 120, 180});
  const StrideDetector stride = stride_of({{0, 5}, {10, 15}});
  const auto plan =
      Readahead::plan(stride, test::plain_index(400, {0, 60, 120, 180, 240, 300, 360}), 100, 5000,
                      7)
          .value();
  EXPECT_EQ(stride.ahead(plan.first, 200), (Frames{60, 65}));
  EXPECT_EQ(plan.bytes, 5000);
  EXPECT_FALSE(Readahead::plan(stride, index, 100, 2000, 7));
  EXPECT_EQ(Readahead::plan(stride_of({{130, 135}, {140, 145}}), index, 100, 2000, 7).value().depth,
            2);
  EXPECT_FALSE(Readahead::plan(stride_of({{170, 175}, {180, 185}}), index, 100, 5000, 7));
}

/// Without a GPU no Video makes one, but it works on any device.
class ReadaheadOnCpu : public testing::Test {
 protected:
  static constexpr std::int64_t kFrames = 300;

  Readahead start(const Readahead::Plan& plan) {
    return {client_, {index_, {}, client_->format.recipe(*index_->stream, 0)}, plan, {}};
  }

  /// With room for no more than it needs.
  std::optional<Readahead::Plan> tightest_plan(const StrideDetector& stride) const {
    for (std::size_t room = 1; room < 2000; ++room) {
      if (auto plan = Readahead::plan(stride, *index_, 1, room, 3)) return plan;
    }
    return std::nullopt;
  }

  const std::string file_ = test::fixture(
      "forecast.mp4",
      "-f lavfi -i testsrc2=s=64x48:r=30 -frames:v 300 -g 37 -force_key_frames 0.1,0.2,3,3.1,7 "
      "-pix_fmt yuv420p");
  const FrameOptions options_{.device = "cpu", .threads = 3};
  const std::shared_ptr<TensorClient> client_ = std::make_shared<TensorClient>(options_, false);
  CancelToken cancel_;
  const std::shared_ptr<const Index> index_ =
      std::make_shared<const Index>(index_video({file_}, cancel_));
};

TEST_F(ReadaheadOnCpu, GivesEveryPredictedRequestItsOwnFrames) {
  const Tensor whole = Video(file_, options_).read(test::numbers_below(kFrames));
  const std::size_t frame_bytes = whole.bytes() / kFrames;
  test::Dice dice(5);
  for (int round = 0; round < 40; ++round) {
    const int shift = dice.roll(1, dice.flip() ? 5 : 40);
    std::vector<Frames> requests(3);
    for (int i = dice.roll(1, 6), frame = dice.roll(0, 9); i > 0; --i, frame += dice.roll(0, 9)) {
      for (int n = 0; n < 3; ++n) requests[n].push_back(frame + n * shift);
    }
    const StrideDetector stride = stride_of(requests, kFrames);
    const Readahead::Plan plan = tightest_plan(stride).value();
    Readahead readahead = start(plan);
    for (std::int64_t step = 1; !stride.ahead(step, kFrames).empty(); ++step) {
      const auto pending = readahead.take();
      ASSERT_EQ(pending != nullptr, step >= plan.first) << "round " << round;
      if (!pending) continue;
      pending->wait({});
      ASSERT_FALSE(pending->failure(0)) << "round " << round;
      const Tensor tensor = pending->take_tensor();
      std::string wanted;
      for (const std::int64_t frame : stride.ahead(step, kFrames)) {
        wanted.append(whole.data<char>() + frame * frame_bytes, frame_bytes);
      }
      ASSERT_TRUE(wanted == std::string_view(tensor.data<char>(), tensor.bytes()));
    }
    EXPECT_FALSE(readahead.take());
  }
}

TEST_F(ReadaheadOnCpu, SettlesABatchThatOutlivesIt) {
  const Readahead::Plan plan = tightest_plan(stride_of({{10}, {11}})).value();
  std::shared_ptr<PendingBatch> pending;
  for (Readahead readahead = start(plan); !pending;) pending = readahead.take();
  int polls = 0;
  EXPECT_NO_THROW(pending->wait([&] {
    if (++polls > 1000) throw Cancelled();
  }));
}

TEST_F(ReadaheadOnCpu, EndsWhenNoRequestComes) {
  Readahead readahead = start(tightest_plan(stride_of({{10}, {11}})).value());
  for (int i = 0; i < 1000 && !readahead.has_ended(); ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  EXPECT_TRUE(readahead.has_ended());
}

}  // namespace
}  // namespace reelfeed
