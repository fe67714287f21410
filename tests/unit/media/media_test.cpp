#include "media/bitstream.hpp"
#include "media/exif.hpp"
#include "media/numbering.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

using testing::ElementsAre;

PacketHeader inspect(const char* codec, const std::vector<std::uint8_t>& packet) {
  Stream stream;
  stream.codec = codec;
  return Bitstream(stream).inspect(packet);
}

TEST(Bitstream, TellsAnExactRecoveryPointFromIntraRefresh) {
  EXPECT_EQ(inspect("h264", {0, 0, 1, 6, 6, 1, 0b1100'0100, 0x80, 0, 0, 1, 0x41, 1}).entry,
            Entry::open);
  EXPECT_EQ(inspect("h264", {0, 0, 1, 6, 6, 2, 0b0001'0101, 0x10, 0x80, 0, 0, 1, 0x41, 1}).entry,
            Entry::none);
}

TEST(Bitstream, KeepsANonReferencePictureThatCarriesParameterSets) {
  EXPECT_TRUE(inspect("h264", {0, 0, 1, 0x01, 1}).disposable);
  EXPECT_FALSE(inspect("h264", {0, 0, 1, 0x21, 1}).disposable);
  EXPECT_FALSE(inspect("h264", {0, 0, 1, 0x68, 1, 0, 0, 1, 0x01, 1}).disposable);
}

TEST(Bitstream, SplitsFieldsButNotSlices) {
  const std::vector<std::uint8_t> packet{0, 0, 1, 0x65, 0x88, 0, 0, 1, 0x65, 0x21,  // Two slices.
                                         0, 0, 1, 0x06, 0x80, 0, 0, 1, 0x41, 0x9A};
  Bytes rest = packet;
  EXPECT_EQ(take_h264_picture(rest).size(), 10);
  EXPECT_EQ(take_h264_picture(rest).size(), 10);
  EXPECT_TRUE(rest.empty());
}

TEST(Bitstream, DropsOnlyFromTheHighestSubLayerOfHevc) {
  const auto disposable = [](int sub_layers, int type, int temporal_id) {
    Stream stream;
    stream.codec = "hevc";
    if (sub_layers > 0) {
      stream.extradata = {0, 0, 1, 33 << 1, 1, static_cast<std::uint8_t>(2 * sub_layers - 1)};
      stream.extradata.resize(18, 0xFF);
      if (sub_layers > 1) stream.extradata.insert(stream.extradata.end(), {0x3F, 0xFF});
      stream.extradata.insert(stream.extradata.end(), {0xA4, 0x90});  // 4:2:0, 1 by 1.
    }
    const std::vector<std::uint8_t> slice{
        0,   0, 1, static_cast<std::uint8_t>(type << 1), static_cast<std::uint8_t>(temporal_id + 1),
        0x80};
    return Bitstream(stream).inspect(slice).disposable;
  };
  EXPECT_TRUE(disposable(1, 0, 0));
  EXPECT_TRUE(disposable(2, 2, 1));
  EXPECT_FALSE(disposable(2, 0, 0));  // The sub-layer above may refer to it.
  EXPECT_FALSE(disposable(1, 1, 0));
  EXPECT_FALSE(disposable(1, 20, 0));
  EXPECT_FALSE(disposable(0, 0, 0));  // No parameter set says how many there are.
}

// Under AddressSanitizer, this also shows that no parser reads outside its bytes.
TEST(Parsers, FindNoPictureToStartAtOrDropWhereNoneIsShown) {
  test::Dice dice(3);
  for (int round = 0; round < 20000; ++round) {
    std::vector<std::uint8_t> bytes;
    const std::array<std::vector<std::uint8_t>, 4> leads{
        {{},
         {0, 0, 1, 6},
         {0x1A, 0x45, 0xDF, 0xA3},
         {0xFF, 0xD8, 0xFF, 0xE1, 0, 24, 'E', 'x', 'i', 'f', 0, 0}}};
    bytes = leads[round % leads.size()];
    for (int n = dice.roll(0, 40); n > 0; --n) bytes.push_back(dice.roll(0, dice.flip() ? 1 : 255));
    bytes.shrink_to_fit();
    for (const char* codec : {"vp8", "vp9", "av1"}) inspect(codec, bytes);
    exif_orientation(bytes);
    for (const char* codec : {"h264", "hevc"}) {
      const PacketHeader header = inspect(codec, bytes);
      ASSERT_TRUE(header.shown || (header.entry == Entry::none && !header.disposable)) << round;
    }
  }
}

TEST(Numbering, OrdersByPocBetweenResetsAndSkipsHiddenPackets) {
  const auto packet = [](int order, Entry entry = Entry::none, bool shown = true) {
    return PacketFacts{
        .order = order, .shown = shown, .entry = entry, .resets_order = entry == Entry::closed};
  };
  std::vector facts{packet(0, Entry::closed, false), packet(4), packet(2),
                    packet(8, Entry::open),          packet(6), packet(0, Entry::closed)};
  const Numbering numbering = number_frames(facts).value();
  std::vector<int> frames;
  for (const Packet& numbered : numbering.packets) frames.push_back(numbered.frame);
  EXPECT_THAT(frames, ElementsAre(Packet::kHidden, 1, 0, 3, 2, 4));
  const auto at = [](int place, int frame) {
    return testing::AllOf(testing::Field(&RandomAccessPoint::packet, place),
                          testing::Field(&RandomAccessPoint::frame, frame));
  };
  EXPECT_THAT(numbering.starts, ElementsAre(at(0, 0), at(3, 3), at(5, 4)));
  EXPECT_EQ(numbering.reorder_depth, 1);
  facts[1].order = 10;  // Shown after the open start, which cannot give it.
  EXPECT_FALSE(number_frames(facts));
  facts[1].order = facts[2].order = 4;
  EXPECT_FALSE(number_frames(facts));
}

TEST(Numbering, AgreesWithAPlainSortHoweverFarPicturesAreMoved) {
  test::Dice dice(5);
  for (int round = 0; round < 200; ++round) {
    std::vector<PacketFacts> facts(dice.roll(1, 200));
    const int count = static_cast<int>(facts.size());
    for (int i = 0; i < count; ++i) facts[i].order = i;
    const int reach = dice.flip() ? 4 : 200;
    for (int i = 1; i < count; i += dice.roll(1, 9))
      std::swap(facts[i].order, facts[std::min(i + dice.roll(0, reach), count - 1)].order);
    facts[0].entry = Entry::closed;
    const Numbering numbering = number_frames(facts).value();
    std::int64_t depth = 0;
    for (int i = 0; i < count; ++i) {
      ASSERT_EQ(numbering.packets[i].frame, facts[i].order) << round;
      const auto before = std::span(facts).first(i).last(std::min(i, 32));
      depth = std::max(depth, std::ranges::count_if(before, [&](const PacketFacts& earlier) {
                         return earlier.order > facts[i].order;
                       }));
    }
    ASSERT_EQ(numbering.reorder_depth, std::min<std::int64_t>(depth, 16)) << round;
  }
}

TEST(Numbering, RepairsMissingTimesAndJumpsBack) {
  EXPECT_THAT(repair_times({kNoTime, 110, kNoTime, 130, 5, 15}, 0, {10}).times,
              ElementsAre(100, 110, 120, 130, 140, 150, 160));
  EXPECT_THAT(repair_times({0, 0, 70}, 5, {10}).times, ElementsAre(0, 0, 70, 75));
  EXPECT_THAT(repair_times({0, 10, 900}, 0, {10, 100}).jumps,
              ElementsAre(testing::FieldsAre(900, -880)));
}

}  // namespace
}  // namespace reelfeed
