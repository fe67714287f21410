#include "audio/audio_timeline.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

namespace reelfeed {
namespace {

constexpr int kTimelineRate = 44100;
constexpr double kMillisecondRounding = 1.05e-3;

TEST(AudioTimeline, RoundedStampsGiveExactPlacesBetweenGaps) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    std::vector<TimedPacket> packets;
    std::vector<std::int64_t> truth;
    std::vector<bool> follows_gap;
    for (std::int64_t at = random() % 9999; packets.size() < 400; at += packets.back().samples) {
      follows_gap.push_back(random() % 50 == 0);
      if (follows_gap.back()) at += 200 + static_cast<std::int64_t>(random() % 90000);
      truth.push_back(at);
      packets.push_back({.stamp = std::round(1e3 * static_cast<double>(at) / kTimelineRate) / 1e3,
                         .rate = kTimelineRate,
                         .samples = random() % 4 == 0 ? 128 : 1024});
    }
    place_packets(packets, {.tolerance = kMillisecondRounding});
    for (std::size_t i = 0; i < packets.size(); ++i) {
      const AudioPacket& entry = packets[i].entry;
      ASSERT_EQ(entry.length, packets[i].samples) << seed;
      ASSERT_LE(std::abs(entry.start - truth[i]), 23) << seed;  // Half a millisecond.
      if (i == 0 || follows_gap[i]) continue;
      ASSERT_EQ(entry.start, packets[i - 1].entry.end()) << seed;
    }
  }
}

TEST(AudioTimeline, FollowsAClockThatDrifts) {
  for (const double speed : {0.9998, 1.0002}) {
    std::vector<TimedPacket> packets;
    packets.reserve(5000);
    for (int i = 0; i < 5000; ++i)
      packets.push_back({speed * i * 1024 / kTimelineRate, kTimelineRate, 1024});
    place_packets(packets, {.tolerance = 5e-4});
    for (const TimedPacket& packet : packets) {
      const auto first = static_cast<double>(packet.entry.start - packet.entry.skip);
      ASSERT_NEAR(first / kTimelineRate, packet.stamp, 6e-4);
    }
  }
}

TEST(AudioTimeline, AnyStampsGivePacketsInOrder) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<TimedPacket> packets(100);
    double stamp = 0;
    for (TimedPacket& packet : packets) {
      stamp += random() % 10 == 0 ? static_cast<double>(random() % 4000) / 100 - 20 : 0.02;
      packet = {random() % 9 == 0 ? NAN : stamp, kTimelineRate, static_cast<int>(random() % 2000),
                static_cast<int>(random() % 8 == 0 ? random() % 3000 : 0), random() % 9 == 0};
    }
    if (seed % 2 == 0) follow_jumps(packets, {}, {});
    place_packets(packets, {.origin = 1, .begin = -3, .tolerance = kMillisecondRounding});
    std::int64_t covered = -4 * std::int64_t{kTimelineRate};
    for (const TimedPacket& packet : packets) {
      const AudioPacket& entry = packet.entry;
      ASSERT_GE(entry.start, covered) << seed;
      covered = entry.end();
      if (entry.length == 0) continue;
      ASSERT_FALSE(packet.hidden) << seed;
      ASSERT_GE(entry.skip, 0) << seed;
      ASSERT_EQ(entry.skip + entry.length, packet.samples - packet.padding) << seed;
    }
  }
}

}  // namespace
}  // namespace reelfeed
