#include <fmt/core.h>

#include <algorithm>

#include "media/counted_numbering.hpp"
#include "media/video_index.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

Stream indexed_stream(const std::filesystem::path& file, int number = 0) {
  CancelToken cancel;
  return *index_video({file, {}, number}, cancel).stream;
}

std::filesystem::path three_hevc_frames(const std::string& name, const std::string& settings) {
  return test::fixture(name, fmt::format("-f lavfi -i testsrc2=s=64x64 -frames:v 3 -c:v libx265 "
                                         "-preset ultrafast -x265-params 'log-level=error:{}'",
                                         settings));
}

TEST(VideoIndex, ReadsTheMasteringDisplayAndThePictureHashesOfHevc) {
  const Mastering stated{
      {34000, 16000, 13250, 34500, 7500, 3000, 15635, 16450}, 10'000'000, 50, 1100, 400};
  for (const std::string extension : {".mp4", ".mkv", ".ts"}) {
    const Stream stream = indexed_stream(three_hevc_frames(
        "mastered" + extension,
        "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):"
        "max-cll=1100,400:hash=2"));
    EXPECT_EQ(stream.mastering, stated) << extension;
    EXPECT_TRUE(stream.picture_hashes) << extension;
  }
  const Stream bare = indexed_stream(three_hevc_frames("unmastered.mp4", "hash=0"));
  EXPECT_EQ(bare.mastering, Mastering());
  EXPECT_FALSE(bare.picture_hashes);
}

TEST(VideoIndex, CountsVp9WithAnAlphaLayer) {
  const Stream stream = indexed_stream(
      test::fixture("alpha_layer.webm",
                    "-f lavfi -i testsrc2=s=64x64 -frames:v 2 -c:v libvpx-vp9 -pix_fmt yuva420p"));
  EXPECT_TRUE(stream.alpha_layer);
  EXPECT_TRUE(stream.counted);
}

TEST(VideoIndex, TheBestStreamIsTheDefaultOneAndNeverCoverArt) {
  const std::string three =
      "-f lavfi -i testsrc2=s=64x64:d=0.2 -map 0 -map 0 -map 0 -c:v mpeg4 -disposition:0 0 "
      "-disposition:1 default -disposition:2 0";
  EXPECT_EQ(indexed_stream(test::fixture("second_is_default.mkv", three), kBestStream).number, 1);
  const std::string cover =
      "-f lavfi -i testsrc2=s=64x64:d=0.2 -f lavfi -i color=d=0.04 -map 0 -map 1 -c:v:0 mpeg4 "
      "-c:v:1 mjpeg -disposition:v:1 attached_pic";
  EXPECT_EQ(indexed_stream(test::fixture("with_cover.mp4", cover), kBestStream).codec, "mpeg4");
}

TEST(CountedNumbering, FramesKeepTheirNumbersWhicheverPacketsAreUnreadable) {
  test::Dice dice(7);
  for (int round = 0; round < 500; ++round) {
    const int gop = dice.roll(1, 8);
    const int count = gop * dice.roll(2, 6) + 1;
    DecodeRecord record;
    std::vector<std::int64_t> lost;
    for (int i = 0; i < count; ++i) {
      const bool whole = i == 0 || i == count - 1 || dice.roll(0, 5) > 0;
      record.packets.push_back({.size = 1, .pts = 10 * i, .dts = 10 * i, .unreadable = !whole});
      record.decoded.push_back(whole);
      if (whole) record.pictures.push_back({static_cast<std::size_t>(i), i, i % gop == 0});
      if (!whole) lost.push_back(i);
    }
    const CountedNumbering numbering = number_pictures(record, 0, std::nullopt, {10});
    ASSERT_EQ(std::ssize(numbering.stamps), count) << round;
    ASSERT_EQ(numbering.suspect_packets, lost) << round;
    ASSERT_EQ(numbering.lost_frames.size(), lost.size()) << round;
    for (int i = 0; i < count; ++i) ASSERT_EQ(numbering.stamps[i], 10 * i) << round;
  }
}

}  // namespace
}  // namespace reelfeed
