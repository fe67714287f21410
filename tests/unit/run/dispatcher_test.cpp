// The scheduler alone, with made-up indexes and workers that only claim to have done their tasks.
#include "run/dispatcher.hpp"

#include "cluster/messages.hpp"
#include "io/staged_file.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

class Scheduling {
 public:
  Scheduling(int sources, int ranks) : settings_({.inputs = {""}, .output = folder_ / "out"}) {
    for (int i = 0; i < sources; ++i)
      sources_.push_back({std::to_string(i), {}, std::to_string(i), true});
    output_ = plan_output(settings_, sources_);
    dispatcher.emplace(settings_, sources_, *output_, statistics, cancel_);
    for (int rank = 1; rank <= ranks; ++rank)
      dispatcher->add_worker({rank, "host", "cpu", 1, 1, ""});
  }

  /// Tasks and results take the same way as between ranks.
  static Result answer(const Task& sent, int frames, int gop_length) {
    const Task task = std::get<Task>(decode(encode(sent)));
    Result result;
    result.task = task.id;
    result.frames = task.frames();
    if (task.is_indexing()) {
      std::vector<int> starts;
      for (int at = 0; at < frames; at += gop_length) starts.push_back(at);
      result.index = test::plain_index(frames, starts);
    }
    return std::get<Result>(decode(encode(result)));
  }

 private:
  test::TemporaryFolder folder_;
  Settings settings_;
  std::vector<Source> sources_;
  std::unique_ptr<OutputPlan> output_;
  CancelToken cancel_;

 public:
  Statistics statistics;
  std::optional<Dispatcher> dispatcher;
};

TEST(Dispatcher, CountsEveryFrameOnceWhateverExpiresOrAnswersLate) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    test::Dice dice(seed);
    const int sources = dice.roll(1, 6);
    const int ranks = dice.roll(1, 5);
    const int frames = dice.roll(1, 500);
    const int gop_length = dice.roll(1, 90);
    Scheduling run(sources, ranks);
    std::vector<Task> pending;
    for (int step = 0; !run.dispatcher->finished(); ++step) {
      ASSERT_LT(step, 100000) << "seed " << seed;
      const int event = dice.roll(0, 20);
      if (event == 0) {
        run.dispatcher->expire(dice.roll(1, ranks));
      } else if (event < 10) {
        if (auto task = run.dispatcher->lease(dice.roll(1, ranks))) pending.push_back(*task);
      } else if (!pending.empty()) {
        const auto task = pending.begin() + dice.roll(0, static_cast<int>(pending.size()) - 1);
        run.dispatcher->complete(Scheduling::answer(*task, frames, gop_length));
        pending.erase(task);
      }
    }
    std::map<std::string, std::vector<int>> counts;
    for (const TaskRecord& task : run.statistics.finish().tasks) {
      counts[task.input].resize(frames);
      for (int i = 0; i < task.frames; ++i) ++counts[task.input].at(task.first_frame + i);
    }
    ASSERT_EQ(std::ssize(counts), sources) << "seed " << seed;
    for (const auto& source : counts)
      ASSERT_THAT(source.second, testing::Each(1)) << "seed " << seed;
  }
}

TEST(Dispatcher, AnExpiredLeaseCannotCommit) {
  Scheduling run(1, 2);
  run.dispatcher->complete(Scheduling::answer(run.dispatcher->lease(1).value(), 10, 10));
  const Address stale = run.dispatcher->lease(1).value().address;
  const auto frame = std::filesystem::path(stale.folder) / "frame_0000.jpg";
  StagedFile half_written(stale.staging, frame);
  run.dispatcher->expire(1);
  const Address fresh = run.dispatcher->lease(1).value().address;

  EXPECT_THROW(half_written.commit(true), OutputError);
  EXPECT_THROW(StagedFile(stale.staging, frame), OutputError);
  EXPECT_FALSE(std::filesystem::exists(frame));
  StagedFile(fresh.staging, frame).commit(fresh.replace);
  EXPECT_TRUE(std::filesystem::exists(frame));
}

TEST(Dispatcher, ShrinksTasksTowardsTheEnd) {
  Scheduling run(1, 4);
  run.dispatcher->complete(Scheduling::answer(run.dispatcher->lease(1).value(), 10000, 1));
  std::vector<std::int64_t> sizes;
  while (const auto task = run.dispatcher->lease(1)) sizes.push_back(task->frames());
  EXPECT_GT(sizes.front(), 100);
  EXPECT_EQ(sizes.back(), 1);
  EXPECT_TRUE(std::ranges::is_sorted(sizes, std::greater()));
}

TEST(Dispatcher, IndexesOnlyALittleAhead) {
  Scheduling run(1000, 4);
  int indexed = 0;
  for (Task task; (task = run.dispatcher->lease(1).value()).is_indexing(); ++indexed) {
    run.dispatcher->complete(Scheduling::answer(task, 300, 60));
  }
  EXPECT_LE(indexed, 4);
  EXPECT_EQ(run.dispatcher->total_frames(), 300000);
}

}  // namespace
}  // namespace reelfeed
