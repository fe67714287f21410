#include "media/sample_walk.hpp"

#include <fmt/core.h>

#include "media/mp4_header.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

struct Walked {
  std::vector<std::array<std::int64_t, 5>> packets;
  std::int64_t last_duration = 0;
  int predicted = 0;
};

Walked walk_through(const std::filesystem::path& file, bool by_tables,
                    Demuxer::Tracks tracks = Demuxer::Tracks::all, const Extent& extent = {}) {
  Demuxer demuxer(file, Demuxer::Probe::never, extent, tracks);
  AVStream& video = demuxer.select_video(0);
  demuxer.skip_content(video);
  SampleWalk walk(demuxer, video);
  Walked walked;
  const auto packet = av::own(av_packet_alloc());
  while (by_tables ? walk.read(*packet) : demuxer.read(*packet)) {
    walked.packets.push_back({packet->pos, packet->size, packet->pts, packet->dts,
                              packet->flags & (AV_PKT_FLAG_KEY | AV_PKT_FLAG_DISCARD)});
    walked.last_duration = packet->duration;
    walked.predicted += packet->data == nullptr;
  }
  return walked;
}

TEST(SampleWalk, GivesLibavformatsPacketsWithoutAskingItForMost) {
  const std::string source = "-f lavfi -i testsrc2=s=64x48:r=30:d=10 ";
  const std::string h264 = "-c:v libx264 -preset veryfast -g 40 ";
  const std::string plain = test::fixture("walk.mp4", source + h264);
  const std::string copy = fmt::format("-i '{}' -c copy ", plain);
  const std::vector<std::tuple<std::string, std::string, bool>> cases{
      {"plain", copy, true},
      {"no-reordering", source + h264 + "-bf 0", true},
      {"open-groups", source + h264 + "-x264-params open-gop=1", true},
      {"variable-rate", source + h264 + "-vf 'select=mod(n\\,7)' -fps_mode vfr", true},
      {"sound", "-f lavfi -i sine=d=10 " + copy + "-c:a aac", true},
      {"negative-offsets", copy + "-movflags negative_cts_offsets", true},
      {"trimmed", "-ss 0.5 " + copy, true},
      {"late", "-itsoffset 2 " + copy, true},
      {"fragments", copy + "-movflags frag_keyframe", false},
      {"one-group", source + "-c:v libx264 -preset veryfast -g 999 -sc_threshold 0", false},
  };
  for (const auto& [name, arguments, quick] : cases) {
    SCOPED_TRACE(name);
    const auto file = test::fixture(fmt::format("walk-{}.mp4", name), arguments);
    const Walked want = walk_through(file, false);
    const Walked got = walk_through(file, true, Demuxer::Tracks::video);
    EXPECT_GT(want.packets.size(), 250);
    EXPECT_EQ(got.packets, want.packets);
    EXPECT_EQ(got.last_duration, want.last_duration);
    EXPECT_EQ(got.predicted > 150, quick);
  }
}

/// Adds to the 32-bit number that stands `skip` bytes into the last box of this type.
void nudge(std::vector<std::uint8_t>& mp4, std::string_view box, int skip, int by) {
  const auto type = std::find_end(mp4.begin(), mp4.end(), box.begin(), box.end());
  ASSERT_NE(type, mp4.end()) << box;
  const auto at = type + std::ssize(box) + skip;
  std::uint32_t value = 0;
  for (int i = 0; i < 4; ++i) value = value << 8 | at[i];
  value += by;
  for (int i = 0; i < 4; ++i) at[i] = value >> (24 - 8 * i) & 255;
}

TEST(Demuxer, GivesTheSamePacketsWhereItSparesLibavformatTheEditList) {
  const std::string source =
      "-f lavfi -i testsrc2=s=64x48:r=30000/1001:d=1 -c:v libx264 -preset veryfast ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"reordered", "-g 9"},
      {"in-order", "-g 9 -bf 0"},
      {"key-frames", "-g 9 -force_key_frames 'expr:gte(n,25)'"},
      {"uneven", "-g 9 -vf 'select=mod(n+1\\,7)' -fps_mode vfr"},
  };
  test::Dice dice(9);
  for (const auto& [name, arguments] : cases) {
    const auto file = test::fixture(fmt::format("edit-{}.mp4", name), source + arguments);
    const std::string content = test::read_text(file);
    constexpr int kTrials = 300;
    int spared = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      SCOPED_TRACE(fmt::format("{}, trial {}", name, trial));
      auto mp4 = std::make_shared<std::vector<std::uint8_t>>(content.begin(), content.end());
      const auto sometimes = [&](std::string_view box, int skip, int most) {
        if (dice.roll(0, 2) == 0) nudge(*mp4, box, skip, dice.roll(-most, most));
      };
      sometimes("elst", 8, dice.flip() ? 2 : 150);  // The duration, in milliseconds.
      sometimes("elst", 12, dice.flip() ? 1 : 2002);
      sometimes("stts", 12, 3);
      if (name != "in-order") sometimes("ctts", 12 + 8 * dice.roll(0, 9), 40000);
      const Extent extent{.memory = mp4};
      spared += Mp4Header(InputFile(file, extent)).shows_every_sample();
      const Walked want = walk_through(file, false, Demuxer::Tracks::all, extent);
      const Walked got = walk_through(file, false, Demuxer::Tracks::video, extent);
      ASSERT_EQ(got.packets, want.packets);
      ASSERT_EQ(got.last_duration, want.last_duration);
    }
    EXPECT_GT(spared, kTrials / 10) << name;
    EXPECT_LT(spared, kTrials * 9 / 10) << name;
  }
}

}  // namespace
}  // namespace reelfeed
