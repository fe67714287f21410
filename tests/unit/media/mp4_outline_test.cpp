#include "media/mp4_outline.hpp"

#include <fmt/core.h>

#include "media/video_index.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

std::filesystem::path outlined_video(const std::string& name, const std::string& flags) {
  return test::fixture("outlined_" + name,
                       "-f lavfi -i testsrc2=s=64x48:r=30000/1001:d=1 -f lavfi -i sine=d=1:r=8000 "
                       "-c:v libx264 -preset veryfast -g 12 -threads 1 " +
                           flags);
}

std::vector<double> seconds_of(const Index& index) {
  std::vector<double> seconds;
  for (std::int64_t frame = 0; frame <= index.frames(); ++frame)
    seconds.push_back(index.seconds(frame));
  return seconds;
}

TEST(Mp4Outline, HasTheTimesOfTheIndex) {
  for (const auto& file :
       {outlined_video("plain.mp4", ""), outlined_video("first.mov", "-bf 0 -movflags +faststart"),
        outlined_video("open.mp4", "-x264-params open-gop=1 -an -use_editlist 0"),
        outlined_video("late.mp4", "-output_ts_offset 0.5")}) {
    const auto outline = outline_of_plain_mp4(*open_source(file));
    ASSERT_TRUE(outline) << file;
    CancelToken cancel;
    EXPECT_EQ(seconds_of(outline->to_index("")), seconds_of(index_video({file}, cancel))) << file;
  }
}

TEST(Mp4Outline, IsNotGivenWhereSamplesMayNotBeFrames) {
  const auto plain = outlined_video("plain.mp4", "");
  const auto copied = [&](const std::string& name, const char* before, const char* after) {
    return test::fixture("outlined_" + name,
                         fmt::format("{} -i '{}' -c copy {}", before, plain.string(), after));
  };
  for (const auto& file :
       {copied("edited.mp4", "-ss 0.2", ""), copied("inside.mp4", "", "-ss 0.2 -copyinkf"),
        copied("fragments.mp4", "", "-movflags +frag_keyframe"),
        copied("two.mp4", "", "-map v -map v"), copied("other.mkv", "", ""),
        outlined_video("fields.mp4", "-flags +ildct"), outlined_video("asp.mp4", "-c:v mpeg4"),
        outlined_video("gap.mp4", "-vf 'select=gt(n\\,9)+lt(n\\,5)' -fps_mode passthrough")}) {
    EXPECT_FALSE(outline_of_plain_mp4(*open_source(file))) << file;
  }
  const std::string whole =
      test::read_text(outlined_video("first.mov", "-bf 0 -movflags +faststart"));
  const auto cut = std::make_shared<std::vector<std::uint8_t>>(whole.begin(), whole.end() - 3000);
  EXPECT_FALSE(outline_of_plain_mp4(*open_source("cut.mov", {.memory = cut})));
}

}  // namespace
}  // namespace reelfeed
