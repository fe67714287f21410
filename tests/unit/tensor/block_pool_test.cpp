#include "tensor/block_pool.hpp"

#include <atomic>
#include <future>

#include "reelfeed/system.hpp"
#include "support.hpp"
#include "tensor/caller_scope.hpp"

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
    void retire() noexcept override { retired_at = device.marks + device.whole_waits; }
    bool is_marked() override {
      ++device.looks_for_marks;
      return !device.needs_marks || device.marks + device.whole_waits > retired_at ||
             CallerScope::if_not_capturing([&] { ++device.marks; });
    }
    bool is_work_done() override {
      if (!is_marked()) ++device.whole_waits;
      return ++device.asked, !device.busy;
    }

    PretendDevice& device;
    std::size_t bytes;
    std::uint8_t address = 0;
    int retired_at = 0;
  };

  std::unique_ptr<Block> allocate(std::size_t bytes) {
    return used + bytes > kSize ? nullptr : std::make_unique<Pretended>(*this, bytes);
  }

  static constexpr std::size_t kSize = 84'000'000'000;
  std::size_t used = 0;
  std::atomic<bool> busy{false};
  std::atomic<int> asked{0};
  bool needs_marks = false;
  std::atomic<int> looks_for_marks{0};
  std::atomic<int> marks{0};
  std::atomic<int> whole_waits{0};
  BlockPool pool{[this](std::size_t bytes) { return allocate(bytes); },
                 [](std::size_t) { return kSize; }};
  CancelToken cancel;
};

constexpr std::size_t kHugeBatch = std::size_t{300} * 8 * 1920 * 1080 * 3;

TEST(BlockPool, ReusesABlockOnlyWhenTheWorkOnItIsDone) {
  PretendDevice device;
  const void* first = device.pool.take(1000, device.cancel).get();
  device.busy = true;
  auto second =
      std::async(std::launch::async, [&] { return device.pool.take(1000, device.cancel); });
  while (device.asked < 3) std::this_thread::yield();
  EXPECT_EQ(second.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  device.busy = false;
  const auto held = second.get();
  EXPECT_EQ(held.get(), first);
  EXPECT_NE(device.pool.take(1000, device.cancel).get(), first);
}

constexpr int kSomeGpu = 0;

TEST(BlockPool, GrowsByABlockAndThenWaitsUntilTheMainThreadIsInsideAgain) {
  constexpr std::size_t kBytes = 100 << 20;
  PretendDevice device;
  device.needs_marks = true;
  const void* first = device.pool.take(kBytes, device.cancel).get();
  EXPECT_NE(device.pool.take(kBytes, device.cancel).get(), first);
  auto second =
      std::async(std::launch::async, [&] { return device.pool.take(kBytes, device.cancel); });
  EXPECT_EQ(second.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  const CallerScope inside(kSomeGpu);
  EXPECT_EQ(second.get().get(), first);
  EXPECT_EQ(device.whole_waits, 0);
}

TEST(BlockPool, MarksNothingForAnotherThreadOrDuringACaptureAndSeldomWaitsInstead) {
  const auto take_many = [] {
    PretendDevice device;
    device.needs_marks = true;
    const CallerScope inside(kSomeGpu);
    for (int i = 0; i < 100; ++i) device.pool.take(32 << 20, device.cancel);
    EXPECT_EQ(device.marks, 0);
    EXPECT_EQ(device.used, 256 << 20);
    EXPECT_EQ(device.whole_waits, 12);  // Once for every eight blocks, after the first eight.
  };
  std::thread(take_many).join();
  set_capturing(true);
  take_many();
  set_capturing(false);
}

TEST(BlockPool, AShortCallOnAnotherThreadEndsTheWaitForAMark) {
  constexpr std::size_t kBytes = 100 << 20;
  PretendDevice device;
  device.needs_marks = true;
  for (int i = 0; i < 2; ++i) device.pool.take(kBytes, device.cancel);
  device.looks_for_marks = 0;
  auto third =
      std::async(std::launch::async, [&] { return device.pool.take(kBytes, device.cancel); });
  while (device.looks_for_marks < 3) std::this_thread::yield();
  EXPECT_EQ(third.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  std::thread([] { const CallerScope inside(kSomeGpu); }).join();
  EXPECT_EQ(third.wait_for(std::chrono::seconds(60)), std::future_status::ready);
  device.cancel.stop();  // So that a failure does not hang.
  EXPECT_EQ(device.whole_waits, 1);
}

TEST(CallerScope, ACallbackIsOutside) {
  const auto may_mark = [] { return CallerScope::if_not_capturing([] {}); };
  EXPECT_FALSE(may_mark());
  const CallerScope inside(kSomeGpu);
  EXPECT_TRUE(may_mark());
  {
    const CallerScope callback = CallerScope::outside();
    EXPECT_FALSE(may_mark());
    const CallerScope on_host(Tensor::kHost);
    EXPECT_FALSE(may_mark());
  }
  EXPECT_TRUE(may_mark());
}

TEST(BlockPool, OneProducerOrSevenLeaveRoomForTwoCopies) {
  for (const int producers : {1, 7}) {
    PretendDevice device;
    std::list<BlockPool::Demand> claims;
    for (int i = 0; i < producers; ++i)
      claims.emplace_back(device.pool, [] {}).set(kHugeBatch / producers);
    std::vector<std::shared_ptr<void>> blocks;
    blocks.reserve(5 * producers);
    for (int i = 0; i < producers; ++i)
      blocks.push_back(device.pool.take(kHugeBatch / producers, device.cancel));
    for (const BlockPool::Demand& demand : claims) {
      std::size_t ahead = 0;
      while (ahead < 4 && demand.has_room(ahead + 1)) {
        blocks.push_back(device.pool.take(kHugeBatch / producers, device.cancel));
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
  BlockPool::Demand demand(device.pool, [] {});
  demand.set(kHugeBatch);
  std::vector<std::shared_ptr<void>> blocks(3);
  for (auto& block : blocks) block = device.pool.take(kHugeBatch, device.cancel);
  blocks.clear();
  ASSERT_GT(device.used, kHugeBatch / 2);
  blocks.resize(6);
  for (auto& block : blocks) {
    block = device.pool.take(kHugeBatch / 2, device.cancel);
    EXPECT_TRUE(block);
    EXPECT_LT(device.used + 2 * kHugeBatch, PretendDevice::kSize);
  }
}

TEST(BlockPool, KeepsWhatWasPrefetchedButNotWhatTheCallerHeld) {
  constexpr std::size_t kBatch = 100 << 20;
  PretendDevice device;
  BlockPool::Demand demand(device.pool, [] {});
  demand.set(kBatch);
  const auto left_after = [&](std::size_t batches, std::size_t most_ahead) {
    std::vector<std::shared_ptr<void>> blocks;
    while (blocks.size() < batches) {
      blocks.push_back(device.pool.take(kBatch, device.cancel));
      demand.reached(std::min(blocks.size(), most_ahead));
    }
    blocks.clear();
    return device.used / kBatch;
  };
  EXPECT_EQ(left_after(40, 40), 40U);
  EXPECT_EQ(left_after(100, 40), 42U);
  demand.set(0);
  EXPECT_EQ(device.used / kBatch, 2U);
}

TEST(BlockPool, FreesIdleBlocksBeforeItGivesUp) {
  PretendDevice device;
  BlockPool::Demand demand(device.pool, [] {});
  demand.set(kHugeBatch);
  device.pool.take(kHugeBatch, device.cancel);
  EXPECT_GE(device.used, kHugeBatch);
  const auto most = device.pool.take(5 * kHugeBatch, device.cancel);
  EXPECT_TRUE(most);
  EXPECT_FALSE(device.pool.take(kHugeBatch, device.cancel));
}

}  // namespace
}  // namespace reelfeed
