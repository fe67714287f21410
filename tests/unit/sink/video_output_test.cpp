// The parts of video output that need no encoder to run, NVENC's options among them.
#include <atomic>
#include <cmath>
#include <fstream>
#include <future>

#include "reelfeed/error.hpp"
#include "run/video_timeline.hpp"
#include "sink/encoder_options.hpp"
#include "sink/pixel_format.hpp"
#include "sink/segment_file.hpp"
#include "sink/session_limit.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

VideoSettings nvenc_settings(double crf) {
  const FrameFormat format{.size = {3840, 2160}, .chroma_shift_x = 1, .chroma_shift_y = 1};
  return {"hevc_nvenc", "p6", crf, format, {60, 1}, {}};
}

class Nvenc : public testing::Test {
 protected:
  void SetUp() override {
    if (!avcodec_find_encoder_by_name("hevc_nvenc")) GTEST_SKIP() << "this FFmpeg has no NVENC";
  }

  /// The value that an option of FFmpeg's own encoder has, once ours are set.
  static double value_of(const char* name, double crf, std::optional<int> gpu = {}) {
    const auto context =
        av::own(avcodec_alloc_context3(avcodec_find_encoder_by_name("hevc_nvenc")));
    const EncoderOptions options = encoder_options(nvenc_settings(crf), 1, gpu);
    for (const auto& group : {options.quality, options.preset, options.others}) {
      for (const auto& option : group) {
        EXPECT_GE(av_opt_set(context.get(), option.first.c_str(), option.second.c_str(),
                             AV_OPT_SEARCH_CHILDREN),
                  0)
            << option.first;
      }
    }
    double value = NAN;
    av_opt_get_double(context.get(), name, AV_OPT_SEARCH_CHILDREN, &value);
    return value;
  }
};

TEST_F(Nvenc, AimsAtAQualityAndNotAtABitRate) {
  EXPECT_EQ(value_of("b", -1), 0);
  EXPECT_EQ(value_of("cq", -1), 23);
  EXPECT_EQ(value_of("cq", 30.5), 30.5);
  EXPECT_THROW(encoder_options(nvenc_settings(52), 1, {}), UsageError);
}

TEST_F(Nvenc, IsLosslessWithACrfOfZero) {
  constexpr int kTuningInfoLossless = 4;  // As nvEncodeAPI.h numbers it.
  EXPECT_EQ(value_of("tune", 0), kTuningInfoLossless);
  EXPECT_NE(value_of("tune", 1), kTuningInfoLossless);
}

TEST_F(Nvenc, UsesTheGivenGpu) {
  EXPECT_EQ(value_of("gpu", -1, 3), 3);
  EXPECT_EQ(value_of("gpu", -1), -1);
}

TEST_F(Nvenc, TakesTenBitsAtTheTopOfEachWord) {
  VideoSettings settings = nvenc_settings(-1);
  settings.format.size = {2, 2};
  settings.format.depth = 10;
  choose_pixel_format(settings, 10, ".mp4");
  ASSERT_EQ(settings.pixel_format, "p010le");
  std::array<std::uint16_t, 6> words{1, 2, 3, 1023, 500, 600};
  const auto plane = [&](int first) {
    return Plane{reinterpret_cast<std::uint8_t*>(&words[first]), 4, 2};
  };
  const auto picture =
      encoder_picture({settings.format, {plane(0), plane(4), plane(5)}}, AV_PIX_FMT_P010LE);
  const auto row = [&](int index, int y) {
    const auto* first =
        reinterpret_cast<const std::uint16_t*>(picture->data[index] + y * picture->linesize[index]);
    return std::vector<int>(first, first + 2);
  };
  EXPECT_THAT(row(0, 1), testing::ElementsAre(3 << 6, 1023 << 6));
  EXPECT_THAT(row(1, 0), testing::ElementsAre(500 << 6, 600 << 6));
}

TEST(NvencFailure, NamesItsCause) {
  using testing::HasSubstr;
  EXPECT_THAT(nvenc_failure("h264_nvenc", -1, {}), HasSubstr("libnvidia-encode"));
  EXPECT_THAT(nvenc_failure("h264_nvenc", AVERROR(ENOSYS), {}), HasSubstr("too old"));
  EXPECT_THAT(nvenc_failure("h264_nvenc", AVERROR(ENOMEM), 1),
              HasSubstr("cuda:1 is out of memory"));
  EXPECT_THAT(nvenc_failure("h264_nvenc", AVERROR_EXTERNAL, 1), HasSubstr("no session"));
}

/// One of the `*spare` sessions that a card still allows.
struct CountedSession {
  explicit CountedSession(std::atomic<int>* count) : spare(count) {
    if (*spare == 0) throw DeviceError("no session");
    --*spare;
  }
  ~CountedSession() { ++*spare; }
  std::atomic<int>* spare;
};

TEST(SessionLimit, WaitsForAnotherSessionToCloseAndFailsWithoutOne) {
  SessionLimit limit;
  CancelToken cancel;
  std::atomic<int> spare = 0;
  const auto open = [&] { return limit.open<CountedSession>(cancel, &spare); };
  EXPECT_THROW(open(), DeviceError);

  spare = 2;
  auto first = open();
  const auto second = open();
  auto waiting = std::async(std::launch::async, open);
  EXPECT_EQ(waiting.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  first.reset();
  const auto third = waiting.get();
  EXPECT_EQ(spare, 0);

  cancel.stop();
  EXPECT_THROW(open(), Cancelled);
}

TEST(ExactRate, KnowsTheNtscRatesAndNoOthers) {
  const auto fraction = [](double rate) {
    return std::pair(exact_rate(rate).num, exact_rate(rate).den);
  };
  EXPECT_EQ(fraction(23.98), std::pair(24000, 1001));
  EXPECT_EQ(fraction(14.985), std::pair(15000, 1001));
  EXPECT_EQ(fraction(119.88), std::pair(120000, 1001));
  EXPECT_EQ(fraction(29.9), std::pair(299, 10));
  for (int rate = 1; rate <= 1000; ++rate) EXPECT_EQ(fraction(rate), std::pair(rate, 1));
}

TEST(SteadyFrames, ShowWhatIsOnScreenForTheSameLength) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    // Frames last whole tenths of a second, and slots begin at whole hundredths.
    test::Dice dice(seed);
    Index index = test::plain_index(dice.roll(1, 40), {0}, {1, 10});
    for (std::size_t i = 1; i < index.times.size(); ++i)
      index.times[i] = index.times[i - 1] + dice.roll(1, 5);
    const int length = 10 * static_cast<int>(index.times.back());
    const int start = dice.roll(0, length - 1);
    const int step = dice.roll(1, 60);
    Selection selection;
    selection.start = start / 100.0;
    const SteadyFrames steady = steady_frames(index, selection, {100, step});

    ASSERT_EQ(steady.slots.size(), steady.frames.size() + 1);
    ASSERT_EQ(steady.slots.front(), 0);
    if (steady.slots.back() > 1) {
      ASSERT_LE(2 * std::abs(steady.slots.back() * step - (length - start)), step) << seed;
    }
    for (std::size_t i = 0; i < steady.frames.size(); ++i) {
      for (auto slot = steady.slots[i]; slot < steady.slots[i + 1]; ++slot) {
        ASSERT_GE(start + slot * step, 10 * index.times[steady.frames[i]]) << seed;
        ASSERT_LT(start + slot * step, 10 * index.times[steady.frames[i] + 1]) << seed;
      }
    }
  }
}

TEST(SegmentFile, OpensVersion1) {
  using namespace std::string_view_literals;
  const test::TemporaryFolder folder;
  write_text_file(folder / "old",
                  "RFSG\1\0\0\0\2\0\0\0hi"
                  "\1\0\0\0\1\0\0\0\3\0\0\0xyz"
                  "\0\0\0\0\0\0\0\0\1\0\0\0w"sv);
  EXPECT_TRUE(SegmentFile::is_whole(folder / "old", 2));
  EXPECT_FALSE(SegmentFile::is_whole(folder / "old", 3));
  const SegmentFile segment(folder / "old");
  EXPECT_THAT(segment.extradata(), testing::ElementsAre('h', 'i'));
  const auto packet = av::own(av_packet_alloc());
  segment.read(segment.entries()[0], *packet);
  EXPECT_EQ(segment.entries()[0].frame, 1);
  EXPECT_EQ(std::string(packet->data, packet->data + packet->size), "xyz");
}

TEST(SegmentFile, IsNotWholeAfterAnyCutOrChangedByte) {
  const test::TemporaryFolder folder;
  const auto path = folder / "new";
  StagedFile file(folder.path(), path);
  SegmentFileWriter writer(file);
  writer.write_header({});
  const auto packet = av::own(av_packet_alloc());
  std::array<std::uint8_t, 5> content{1, 2, 3, 4, 5};
  packet->data = content.data();
  packet->size = content.size();
  for (packet->pts = 0; packet->pts < 3; ++packet->pts) writer.write_packet(*packet);
  writer.finish();
  ASSERT_TRUE(SegmentFile::is_whole(path, 3));

  const std::string whole = test::read_text(path);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 3;
    for (const std::string& damaged : {whole.substr(0, i), changed}) {
      std::ofstream(path, std::ios::binary) << damaged;
      EXPECT_FALSE(SegmentFile::is_whole(path, 3)) << i;
    }
  }
}

}  // namespace
}  // namespace reelfeed
