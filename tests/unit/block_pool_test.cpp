#include "tensor/block_pool.hpp"

#include <atomic>
#include <future>

#include "support.hpp"

namespace reelfeed {
namespace {

/// A device whose blocks are only counted, and whose queued work ends when the test says so.
struct PretendDevice {
  struct Pretended final : Block {
    Pretended(PretendDevice& on, std::size_t size) : device(on), bytes(size) {
      device.used += bytes;
    }
    ~Pretended() override { device.used -= bytes; }
    std::uint8_t* data() const override { return const_cast<std::uint8_t*>(&address); }
    void retire() noexcept override { ++device.retired; }
    bool is_quiet() override { return ++device.asked, !device.busy; }

    PretendDevice& device;
    std::size_t bytes;
    std::uint8_t address = 0;
  };

  std::unique_ptr<Block> allocate(std::size_t bytes) {
    return used + bytes > kSize ? nullptr : std::make_unique<Pretended>(*this, bytes);
  }

  static constexpr std::size_t kSize = 84'000'000'000;
  std::size_t used = 0;
  std::atomic<bool> busy{false};
  std::atomic<int> asked{0};
  std::atomic<int> retired{0};
  BlockPool pool{[this](std::size_t bytes) { return allocate(bytes); },
                 [](std::size_t) { return kSize; }};
  Pulse pulse;
};

constexpr std::size_t kHugeBatch = std::size_t{300} * 8 * 1920 * 1080 * 3;

TEST(BlockPool, ReusesABlockOnlyWhenTheWorkOnItIsDone) {
  PretendDevice device;
  const void* first = device.pool.take(1000, device.pulse).get();
  device.busy = true;
  auto second =
      std::async(std::launch::async, [&] { return device.pool.take(1000, device.pulse); });
  while (device.asked < 3) std::this_thread::yield();
  EXPECT_EQ(second.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  device.busy = false;
  const auto held = second.get();
  EXPECT_EQ(held.get(), first);
  EXPECT_NE(device.pool.take(1000, device.pulse).get(), first);
}

TEST(BlockPool, MarksTheCallersWorkOnlyOnBlocksThatTheyMayHaveSeen) {
  PretendDevice device;
  BlockPool::never_shown(device.pool.take(1000, device.pulse));
  EXPECT_EQ(device.retired, 0);
  device.pool.take(1000, device.pulse);
  EXPECT_EQ(device.retired, 1);
}

TEST(BlockPool, OneProducerOrSevenLeaveRoomForTwoCopies) {
  for (const int producers : {1, 7}) {
    PretendDevice device;
    std::list<BlockPool::Claim> claims;
    for (int i = 0; i < producers; ++i)
      claims.emplace_back(device.pool, [] {}).set(kHugeBatch / producers);
    std::vector<std::shared_ptr<void>> blocks;
    blocks.reserve(5 * producers);
    for (int i = 0; i < producers; ++i)
      blocks.push_back(device.pool.take(kHugeBatch / producers, device.pulse));
    for (const BlockPool::Claim& claim : claims) {
      std::size_t ahead = 0;
      while (ahead < 4 && claim.has_room(ahead + 1)) {
        blocks.push_back(device.pool.take(kHugeBatch / producers, device.pulse));
        ++ahead;
      }
      EXPECT_EQ(ahead, 2U);
    }
    EXPECT_LT(device.used + 2 * kHugeBatch, PretendDevice::kSize);
    blocks.clear();
    claims.clear();
    EXPECT_EQ(device.used, 0U);
  }
}

TEST(BlockPool, IdleBlocksOfAnotherSizeLeaveThatRoomToo) {
  PretendDevice device;
  BlockPool::Claim claim(device.pool, [] {});
  claim.set(kHugeBatch);
  std::vector<std::shared_ptr<void>> blocks(3);
  for (auto& block : blocks) block = device.pool.take(kHugeBatch, device.pulse);
  blocks.clear();
  ASSERT_GT(device.used, kHugeBatch / 2);
  blocks.resize(6);
  for (auto& block : blocks) {
    block = device.pool.take(kHugeBatch / 2, device.pulse);
    EXPECT_TRUE(block);
    EXPECT_LT(device.used + 2 * kHugeBatch, PretendDevice::kSize);
  }
}

TEST(BlockPool, KeepsWhatAProducerHadAheadButNotWhatTheCallerHoarded) {
  constexpr std::size_t kBatch = 100 << 20;
  PretendDevice device;
  BlockPool::Claim claim(device.pool, [] {});
  claim.set(kBatch);
  const auto left_after = [&](std::size_t batches, std::size_t most_ahead) {
    std::vector<std::shared_ptr<void>> blocks;
    while (blocks.size() < batches) {
      blocks.push_back(device.pool.take(kBatch, device.pulse));
      claim.reached(std::min(blocks.size(), most_ahead));
    }
    blocks.clear();
    return device.used / kBatch;
  };
  EXPECT_EQ(left_after(40, 40), 40U);
  EXPECT_EQ(left_after(100, 40), 42U);
  claim.set(0);
  EXPECT_EQ(device.used / kBatch, 2U);
}

TEST(BlockPool, FreesIdleBlocksBeforeItGivesUp) {
  PretendDevice device;
  BlockPool::Claim claim(device.pool, [] {});
  claim.set(kHugeBatch);
  device.pool.take(kHugeBatch, device.pulse);
  EXPECT_GE(device.used, kHugeBatch);
  const auto most = device.pool.take(5 * kHugeBatch, device.pulse);
  EXPECT_TRUE(most);
  EXPECT_FALSE(device.pool.take(kHugeBatch, device.pulse));
}

}  // namespace
}  // namespace reelfeed
