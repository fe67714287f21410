#include "plan/epoch.hpp"

#include <algorithm>

#include "plan/clips.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

SamplerConfig any_sampler(test::Dice& dice) {
  return {dice.roll(1, 90),
          {dice.roll(1, 7), dice.roll(1, 6)},
          0,
          dice.flip(),
          std::uint64_t(dice.roll(0, 99)),
          static_cast<Sharding>(dice.roll(0, 2)),
          static_cast<LastBatch>(dice.roll(0, 3))};
}

/// The clips of all shards in their first `batches` batches, without the padding.
std::vector<std::int64_t> clips_of_all_shards(SamplerConfig sampler, const Position& position,
                                              std::int64_t batches) {
  std::vector<std::int64_t> clips;
  for (sampler.shard = 0; sampler.shard < sampler.layout.shards; ++sampler.shard) {
    const Epoch epoch(sampler, position);
    for (std::int64_t batch = 0; batch < std::min(batches, epoch.batches()); ++batch) {
      const BatchIndices indices = epoch.indices(batch);
      const bool partial = sampler.last_batch == LastBatch::partial;
      EXPECT_GE(std::ssize(indices.clips), partial ? 1 : sampler.layout.batch_size);
      EXPECT_LE(std::ssize(indices.clips), sampler.layout.batch_size);
      EXPECT_THAT(indices.clips,
                  testing::Each(testing::AllOf(testing::Ge(0), testing::Lt(sampler.clips))));
      if (partial && sampler.layout.batch_size > 1 && epoch.batches() > 1) {
        EXPECT_EQ(indices.padding, 0);
      }
      clips.insert(clips.end(), indices.clips.begin(), indices.clips.end() - indices.padding);
    }
  }
  return clips;
}

TEST(Epoch, GivesEveryClipOnceAcrossChangesOfShardLayout) {
  test::Dice dice(11);
  for (int round = 0; round < 3000; ++round) {
    SamplerConfig sampler = any_sampler(dice);
    Position position{dice.roll(0, 9)};
    std::vector<std::int64_t> clips;
    for (int changes = sampler.sharding == Sharding::mixed ? dice.roll(0, 2) : 0; changes > 0;
         --changes) {
      const int done = dice.roll(0, 5);
      std::ranges::copy(clips_of_all_shards(sampler, position, done), std::back_inserter(clips));
      position.earlier.push_back({sampler.layout, done});
      sampler.layout = any_sampler(dice).layout;
    }
    std::ranges::copy(clips_of_all_shards(sampler, position, INT64_MAX), std::back_inserter(clips));
    std::ranges::sort(clips);
    if (sampler.last_batch != LastBatch::drop) {
      ASSERT_EQ(clips, test::numbers_below(sampler.clips)) << "round " << round;
      continue;
    }
    ASSERT_EQ(std::ranges::adjacent_find(clips), clips.end());
    ASSERT_LT(sampler.clips - std::ssize(clips), sampler.layout.shards * sampler.layout.batch_size);
  }
}

TEST(Epoch, AllShardsTakeEachBatchFromOneBucketAcrossChangesOfShardLayout) {
  test::Dice dice(13);
  for (int round = 0; round < 1000; ++round) {
    SamplerConfig sampler = any_sampler(dice);
    std::vector<int> bucket_of;
    for (int bucket = 0, count = dice.roll(2, 5); bucket < count; ++bucket) {
      sampler.buckets.push_back(dice.roll(0, 25));
      bucket_of.resize(bucket_of.size() + sampler.buckets.back(), bucket);
    }
    sampler.clips = std::ssize(bucket_of);
    Position position{dice.roll(0, 9)};
    std::vector<std::int64_t> clips;
    for (int changes = sampler.sharding == Sharding::mixed ? dice.roll(0, 2) : 0; changes >= 0;
         --changes) {
      const std::int64_t all = Epoch(sampler, position).batches();
      const std::int64_t done = changes > 0 ? std::min<std::int64_t>(dice.roll(0, 5), all) : all;
      std::vector<int> steps;
      for (sampler.shard = 0; sampler.shard < sampler.layout.shards; ++sampler.shard) {
        const Epoch epoch(sampler, position);
        for (std::int64_t batch = 0; batch < done; ++batch) {
          const auto [taken, padding] = epoch.indices(batch);
          if (sampler.shard == 0) steps.push_back(bucket_of.at(taken.at(0)));
          for (const std::int64_t clip : taken) ASSERT_EQ(bucket_of.at(clip), steps[batch]);
          clips.insert(clips.end(), taken.begin(), taken.end() - padding);
        }
      }
      position.earlier.push_back({sampler.layout, done});
      sampler.layout = any_sampler(dice).layout;
    }
    std::ranges::sort(clips);
    ASSERT_EQ(std::ranges::adjacent_find(clips), clips.end()) << "round " << round;
    if (sampler.last_batch == LastBatch::drop) continue;
    ASSERT_EQ(clips, test::numbers_below(sampler.clips)) << "round " << round;
  }
}

TEST(Epoch, ShufflesEvenly) {
  // Each of the 100 counts is binomial, with a mean of 1000 and a deviation of 30.
  std::array<std::array<int, 10>, 10> counts{};
  for (int epoch = 0; epoch < 10000; ++epoch) {
    const BatchIndices indices = Epoch({10, {1, 10}, 0, true}, {epoch}).indices(0);
    for (int place = 0; place < 10; ++place) ++counts[place][indices.clips[place]];
  }
  for (const auto& row : counts) {
    for (const int count : row) ASSERT_NEAR(count, 1000, 135);
  }
}

TEST(ClipSampler, WindowsAreThoseOfAPlainLoop) {
  test::Dice dice(12);
  for (int round = 0; round < 3000; ++round) {
    const int total = dice.roll(1, 60);
    const Index index = test::plain_index(total, {0});
    const int first = dice.roll(0, total - 1);
    const int end = dice.roll(first + 1, total);
    const int every = dice.roll(1, 3);
    const LoaderOptions options{.sequence_length = dice.roll(1, 5),
                                .stride = dice.roll(1, 4),
                                .step = dice.roll(1, 7),
                                .fps = every > 1 ? 30.0 / every : 0};
    std::vector<std::vector<std::int64_t>> want;
    for (std::int64_t start = first;
         want.empty() || start + (options.sequence_length - 1) * options.stride * every < end;
         start += options.step * every) {
      want.emplace_back();
      for (int i = 0; i < options.sequence_length; ++i) {
        want.back().push_back(std::min<std::int64_t>(start + i * options.stride * every, end - 1));
      }
    }
    const ClipSampler sampler(options, index, {first / 30.0, end / 30.0});
    ASSERT_EQ(sampler.windows(), std::ssize(want)) << "round " << round;
    Random unused{0};
    for (std::size_t i = 0; i < want.size(); ++i)
      ASSERT_EQ(sampler.clip(i, unused).frames, want[i]);
  }
}

}  // namespace
}  // namespace reelfeed
