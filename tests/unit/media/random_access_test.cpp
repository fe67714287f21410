// What a clip costs. tests/awkward/test_random_access.py checks its pixels.
#include <fmt/core.h>

#include <array>

#include "media/av1_references.hpp"
#include "media/packet_reader.hpp"
#include "media/video_index.hpp"
#include "plan/spans.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

Index index_of_noise(const std::string& name, const std::string& arguments) {
  CancelToken cancel;
  return index_video(
      {test::fixture(
          "cost_" + name,
          "-f lavfi -i testsrc2=s=96x64,noise=alls=9:allf=t -frames:v 66 -threads 1 " + arguments)},
      cancel);
}

Span span_of_frame(const Index& index, std::int64_t frame) {
  return make_spans(index, {&frame, 1}).front();
}

TEST(RandomAccess, MpegIsIndexedFromItsHeadersAndSkipsUnwantedBFrames) {
  for (const auto& [name, codec] : {std::pair{"mpeg4.avi", "mpeg4"},
                                    {"mpeg2.mkv", "mpeg2video"},
                                    {"mpeg1.mpg", "mpeg1video"}}) {
    const Index index = index_of_noise(name, fmt::format("-c:v {} -bf 2 -g 12", codec));
    EXPECT_FALSE(index.stream->counted) << name;
    // The key frame 48, the P-frames 51, 54 and 57, and the B-frame itself.
    EXPECT_EQ(pictures_decoded(span_of_frame(index, 56)), 5) << name;
  }
}

TEST(RandomAccess, PackedBFramesAreSkippedToo) {
  const Index index = index_of_noise("packed.avi", "-c:v libxvid -bf 2 -g 300 -q:v 4");
  EXPECT_FALSE(index.stream->counted);
  const auto types = test::ffmpeg(
      fmt::format("-i '{}' -c copy -bsf:v mpeg4_unpack_bframes -f m4v -", index.stream->path));
  std::int64_t references = 0;
  for (StartCodes codes(types); codes; codes.next()) {
    if (codes.code() == mpeg4::kVop && codes.rest()[0] >> 6 != 2) ++references;
  }
  ASSERT_LT(references, 50);
  ASSERT_EQ(index.starts.size(), 1U);
  const std::int64_t decoded = pictures_decoded(span_of_frame(index, index.frames() - 1));
  EXPECT_LE(decoded, references + 1);
}

TEST(RandomAccess, ADemuxerFindsEveryLaterKeyFrameWithoutReadingFromTheStart) {
  for (const auto& [name, arguments] :
       {std::pair{"seek.vob", "-c:v mpeg2video -bf 2"},
        {"seek.ts", "-c:v mpeg2video -bf 2"},
        {"seek_h264.mpg", "-c:v libx264 -preset ultrafast"},
        {"seek.wmv", "-c:v wmv2 -q:v 2"},
        {"seek.ogv", "-c:v libtheora -q:v 10 -page_duration 100000"},
        {"seek.webm",
         "-c:v libvpx -pix_fmt yuva420p -auto-alt-ref 0 -deadline realtime -cpu-used -8"}}) {
    const Index index = index_of_noise(name, fmt::format("{} -g 12", arguments));
    ASSERT_GE(index.starts.size(), 5U) << name;
    for (const RandomAccessPoint& start : std::span(index.starts).subspan(2)) {
      Span span = span_of_frame(index, start.frame);
      span.first_packet += 1000;  // To count up to this would fail.
      EXPECT_NO_THROW(pictures_decoded(span)) << name << ", frame " << start.frame;
    }
  }
}

TEST(RandomAccess, AnAv1FrameNeedsFewOfThoseBeforeIt) {
  const Index index = index_of_noise("svt.mp4", "-c:v libsvtav1 -preset 12 -g 300");
  ASSERT_EQ(index.starts.size(), 1U);
  EXPECT_LT(pictures_decoded(span_of_frame(index, 63)), 32);
  EXPECT_EQ(pictures_decoded(make_spans(index, test::numbers_below(66)).front()), 66);
}

/// A frame's content stands for all that it was predicted from.
std::vector<std::size_t> shown_contents(const std::vector<TemporalUnit>& units, bool skips) {
  std::array<std::size_t, 8> slots{};
  std::vector<std::size_t> contents;
  for (const TemporalUnit& unit : units) {
    for (const Av1Frame& frame : unit.frames) {
      if (skips && !frame.needed) continue;
      std::size_t content = frame.begin;
      for (int i = 0; i < 8; ++i) content = content * 31 + (frame.reads >> i & 1 ? slots[i] : 0);
      for (int i = 0; i < 8; ++i) slots[i] = frame.refreshes >> i & 1 ? content : slots[i];
      if (frame.shown && unit.wanted) contents.push_back(content);
    }
  }
  return contents;
}

TEST(Av1References, WantedFramesDoNotChangeWhereverReadingAheadStops) {
  test::Dice dice(3);
  std::size_t number = 0;
  for (int round = 0; round < 300; ++round) {
    std::vector<TemporalUnit> units(30);
    for (TemporalUnit& unit : units) {
      unit.wanted = dice.roll(0, 9) == 0;
      for (int count = dice.roll(1, 3); count > 0; --count) {
        const auto reads = static_cast<std::uint8_t>(dice.roll(0, 255) & dice.roll(0, 255));
        const auto refreshes = static_cast<std::uint8_t>(1 << dice.roll(0, 11));
        unit.frames.push_back(
            {.begin = ++number, .reads = reads, .refreshes = refreshes, .shown = count == 1});
      }
    }
    const int stop = dice.roll(0, 30);
    mark_needed_frames(std::span(units).first(stop), true);
    mark_needed_frames(std::span(units).subspan(stop), false);
    ASSERT_EQ(shown_contents(units, true), shown_contents(units, false)) << round;
  }
}

}  // namespace
}  // namespace reelfeed
