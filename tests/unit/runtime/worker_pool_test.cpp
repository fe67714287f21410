#include "runtime/worker_pool.hpp"

#include <future>
#include <latch>
#include <thread>

#include "reelfeed/frame_options.hpp"
#include "reelfeed/system.hpp"
#include "runtime/client.hpp"
#include "stand_in_gpu.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

using testing::ElementsAre;

/// Tasks that decode nothing. Each notes how it was started, and then waits to be let go.
class WorkerPoolTest : public testing::Test {
 protected:
  ~WorkerPoolTest() override { finish(); }

  static std::shared_ptr<Client> client_with(const FrameOptions& options) {
    return std::make_shared<Client>(DecodeOptions(options, false));
  }

  DecodeTask task(int number, double slack = 0) {
    const std::lock_guard lock(mutex_);
    ++unended_;
    auto stream = std::make_shared<Stream>();
    stream->codec = "hevc";
    const auto run = [this, number](SpanDecoder& decoder) {
      decoder.context();
      std::unique_lock held(mutex_);
      (decoder.route().on_device ? on_sessions_ : on_cores_).push_back(number);
      changed_.notify_all();
      changed_.wait(held, [&] { return released_; });
    };
    const auto end = [this](const std::exception_ptr& failure) {
      const std::lock_guard held(mutex_);
      failures_ += failure ? 1 : 0;
      --unended_;
      changed_.notify_all();
    };
    return {.cancel = cancel_, .run = run, .end = end, .stream = stream, .cost = 1, .slack = slack};
  }

  std::vector<DecodeTask> tasks(int first, int count) {
    std::vector<DecodeTask> made(count);
    for (int i = 0; i < count; ++i) made[i] = task(first + i);
    return made;
  }

  /// Waits until this many have started, and gives any other the time to start wrongly.
  void expect_started(std::size_t count) {
    std::unique_lock lock(mutex_);
    const auto started = [&] { return on_sessions_.size() + on_cores_.size(); };
    changed_.wait_for(lock, std::chrono::seconds(30), [&] { return started() >= count; });
    changed_.wait_for(lock, std::chrono::milliseconds(30), [&] { return started() > count; });
    EXPECT_EQ(started(), count);
  }

  void finish() {
    std::unique_lock lock(mutex_);
    released_ = true;
    changed_.notify_all();
    changed_.wait(lock, [&] { return unended_ == 0; });
  }

  const std::shared_ptr<test::StandInGpu> gpu_ = test::StandInGpu::install(1);
  std::shared_ptr<CancelToken> cancel_ = std::make_shared<CancelToken>();
  std::mutex mutex_;
  std::condition_variable changed_;
  bool released_ = false;
  int unended_ = 0;
  int failures_ = 0;
  std::vector<int> on_sessions_;
  std::vector<int> on_cores_;
};

TEST_F(WorkerPoolTest, ClientsWithDifferentOptionsShareTheSessions) {
  client_with({.decoder = "nvdec", .threads = 3})->submit(tasks(0, 1));
  client_with({.threads = 5, .strict = true})->submit(tasks(1, 4));
  expect_started(2);
  EXPECT_THAT(on_sessions_, testing::UnorderedElementsAre(0, 1));
  finish();
  EXPECT_EQ(on_sessions_.size(), 5);
}

TEST_F(WorkerPoolTest, AnUrgentTaskPassesThoseThatHaveNotWaitedLong) {
  const auto client = client_with({.decoder = "cpu", .threads = 1});
  client->submit(tasks(0, 2));
  expect_started(1);
  std::this_thread::sleep_for(std::chrono::milliseconds(1050));
  std::vector<DecodeTask> normal = tasks(2, 1);
  std::vector<DecodeTask> urgent = tasks(3, 2);
  client->submit(std::move(normal));
  client->submit(std::move(urgent), Priority::urgent);
  finish();
  EXPECT_THAT(on_cores_, ElementsAre(0, 1, 3, 4, 2));
}

TEST_F(WorkerPoolTest, BlockedTasksLeaveTheSharedSessionsFree) {
  std::make_shared<Client>(DecodeOptions(), ChosenDevice{gpu_.get()}, 1, 3, 5)->submit(tasks(0, 5));
  expect_started(3);
  client_with({})->submit(tasks(10, 3));
  expect_started(5);
  EXPECT_THAT(on_sessions_, testing::UnorderedElementsAre(0, 1, 2, 10, 11));
}

TEST_F(WorkerPoolTest, ACoreTakesOnlyATaskThatNvdecWouldReachLate) {
  // Until it is measured, a core counts as three times slower. Two sessions do four tasks
  // meanwhile.
  const auto client = client_with({.decoder = "hybrid", .threads = 3});
  client->submit(tasks(0, 6));
  expect_started(2);
  client->submit(tasks(6, 1));
  expect_started(3);
  client->submit(tasks(7, 5));
  expect_started(4);  // One core of the three is left to the sessions.
  EXPECT_THAT(on_cores_, ElementsAre(6, 7));
}

TEST_F(WorkerPoolTest, WorkThatIsYetToBeSubmittedCountsAsTimeForACore) {
  const auto client = client_with({.decoder = "hybrid", .threads = 3});
  client->submit({task(0, 100), task(1, 100), task(2, 0), task(3, 100)});
  expect_started(3);
  EXPECT_THAT(on_cores_, ElementsAre(3));
}

TEST_F(WorkerPoolTest, CoresTakeTheWaitingTasksOnceAClientIsNoLongerAhead) {
  const auto client = client_with({.decoder = "hybrid", .threads = 3});
  client->set_ahead(true);
  client->submit(tasks(0, 12));
  expect_started(2);
  client->set_ahead(false);
  expect_started(4);
}

TEST_F(WorkerPoolTest, HybridLeavesACoreToEachEngineOnlyInShortGops) {
  const auto client = client_with({.decoder = "hybrid", .threads = 8});
  const auto submit = [&](int first, int count, double frames) {
    for (int i = 0; i < count; ++i) {
      DecodeTask made = task(first + i, 1e9);
      auto stream = std::make_shared<Stream>(*made.stream);
      stream->format.size = {1, 1};
      made.stream = stream;
      made.cost = frames;
      client->submit({std::move(made)});
    }
  };
  submit(0, 12, 33);
  expect_started(2 + 6);
  submit(100, 2, 250);
  expect_started(2 + 7);
  EXPECT_EQ(on_cores_.back(), 100);
}

TEST_F(WorkerPoolTest, SoundTakesThePlaceOfSpareCoresWhileTasksWaitForNvdec) {
  const auto client = client_with({.threads = 2 * WorkerPool::of(*gpu_).cores() + 2});
  const std::size_t spares = client->cores() - 2;
  const auto without_stream = [&](int first, int count) {
    std::vector<DecodeTask> made = tasks(first, count);
    for (DecodeTask& each : made) each.stream = nullptr;
    return made;
  };
  client->submit(tasks(0, 3));
  client->submit(without_stream(10, client->cores()));
  expect_started(2 + spares);
  client->submit(without_stream(1000, 1), Priority::urgent);
  expect_started(3 + spares);
}

TEST_F(WorkerPoolTest, NoCoreTakesATaskOfAClientWithASessionForEach) {
  const DecodeOptions hybrid(FrameOptions{.decoder = "hybrid"}, false);
  // A run submits its next task while the last is still ending, and so has one more for a moment.
  std::make_shared<Client>(hybrid, ChosenDevice{gpu_.get()}, 4, 2, 2)
      ->submit({task(0), task(1), task(2, 100)});
  expect_started(2);
  finish();
  EXPECT_THAT(on_cores_, ElementsAre());
}

TEST_F(WorkerPoolTest, CancelEndsTheQueuedTasksOfOneToken) {
  const auto client = client_with({});
  client->submit(tasks(0, 2));
  expect_started(2);
  const auto cancelled = cancel_ = std::make_shared<CancelToken>();
  client->submit(tasks(2, 3));
  cancel_ = std::make_shared<CancelToken>();
  client->submit(tasks(5, 1));
  client->pool().cancel(*cancelled);
  EXPECT_EQ(failures_, 3);
  finish();
  EXPECT_THAT(on_sessions_, testing::UnorderedElementsAre(0, 1, 5));
}

TEST_F(WorkerPoolTest, EmptyCacheEndsIdleThreadsAndLeavesBusyOnes) {
  const auto client = client_with({});
  client->submit(tasks(0, 2));
  expect_started(2);
  empty_cache();
  EXPECT_EQ(gpu_->contexts, 2);
  finish();
  client->pool().cancel(*cancel_);
  empty_cache();
  EXPECT_EQ(gpu_->contexts, 0);
  EXPECT_EQ(gpu_->releases, 2);
}

TEST_F(WorkerPoolTest, StartsAThreadForEachTaskAndKeepsToOneWhenTheyComeOneByOne) {
  constexpr int kThreads = 11;
  const auto client = client_with({.threads = kThreads});
  // Returns when the threads are idle again, which cancel() waits for.
  const auto run_together = [&](int count) {
    const auto token = std::make_shared<CancelToken>();
    const auto all = std::make_shared<std::latch>(count);
    std::set<std::thread::id> used;
    const auto run = [&, all](SpanDecoder&) {
      std::unique_lock lock(mutex_);
      used.insert(std::this_thread::get_id());
      lock.unlock();
      all->arrive_and_wait();
    };
    for (int i = 0; i < count; ++i) {
      client->submit({{.cancel = token, .run = run, .end = [](const std::exception_ptr&) {}}});
    }
    all->wait();
    client->pool().cancel(*token);
    return used;
  };
  const std::set<std::thread::id> threads = run_together(kThreads);
  EXPECT_EQ(threads.size(), kThreads);
  for (int round = 0; round < 20; ++round) EXPECT_EQ(run_together(kThreads), threads);
  const std::set<std::thread::id> one = run_together(1);
  for (int i = 0; i < kThreads; ++i) EXPECT_EQ(run_together(1), one);
}

}  // namespace
}  // namespace reelfeed
