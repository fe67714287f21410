#include "cluster/worker.hpp"

#include <pthread.h>

#include <array>
#include <deque>
#include <future>

#include "cluster/master.hpp"
#include "runtime/worker_pool.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

/// While it exists, a new thread asks for a larger stack than any machine has.
class NoNewThreads {
 public:
  NoNewThreads() {
    pthread_getattr_default_np(&usual_);
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, std::size_t{1} << 60);
    pthread_setattr_default_np(&huge);
    pthread_attr_destroy(&huge);
  }
  NoNewThreads(const NoNewThreads&) = delete;
  NoNewThreads& operator=(const NoNewThreads&) = delete;
  ~NoNewThreads() {
    pthread_setattr_default_np(&usual_);
    pthread_attr_destroy(&usual_);
  }

 private:
  pthread_attr_t usual_{};
};

struct Mailboxes {
  std::mutex mutex;
  std::array<std::deque<Envelope>, 2> of_rank;
};

/// One of two ranks in this process.
class LocalRank final : public Transport {
 public:
  LocalRank(Mailboxes& mail, int number) : mail_(mail), number_(number) {}

  int rank() const override { return number_; }
  int size() const override { return 2; }
  void send(int to, std::vector<std::uint8_t> bytes) override {
    if (on_send) on_send(decode(bytes));
    const std::lock_guard lock(mail_.mutex);
    mail_.of_rank.at(to).push_back({number_, std::move(bytes)});
  }
  std::optional<Envelope> poll() override {
    const std::lock_guard lock(mail_.mutex);
    std::deque<Envelope>& own = mail_.of_rank.at(number_);
    if (own.empty()) return std::nullopt;
    Envelope first = std::move(own.front());
    own.pop_front();
    return first;
  }
  bool busy() const override { return false; }
  void finalize() override {}
  void abort(int /*status*/) override {}

  std::function<void(const Message&)> on_send;

 private:
  Mailboxes& mail_;
  int number_;
};

/// The worker can start no thread once it has sent a message of this type.
template <typename Sent>
void expect_failure_without_threads() {
  const test::TemporaryFolder folder;
  const RunOptions options{
      .inputs = {test::fixture("chdir.mp4", "-f lavfi -i testsrc2=s=64x48:r=30:d=0.2 -c:v mpeg4")},
      .output = folder / "out",
      .device = "cpu",
      .keep_going = true};
  const MakeSettings settings = [&] { return Settings(options); };
  Mailboxes mail;
  LocalRank first(mail, 0);
  LocalRank second(mail, 1);
  std::optional<NoNewThreads> limit;
  second.on_send = [&](const Message& message) {
    if (std::holds_alternative<Sent>(message) && !limit) limit.emplace();
  };
  WorkerPool::release_idle();
  Master master(first);
  auto report = std::async(std::launch::async, [&] { return master.run(settings, {}); });
  work_for_master(second, settings);
  EXPECT_THAT([&] { report.get(); }, testing::ThrowsMessage<Error>(testing::MatchesRegex(
                                         "rank 1 on .*: a thread cannot be started .*")));
  EXPECT_TRUE(master.all_left());
}

TEST(ClusterWorker, FailsIfItCannotStartTheThreadThatAsksForTasks) {
  expect_failure_without_threads<Hello>();
}

TEST(ClusterWorker, FailsIfItCannotStartAThreadForATask) { expect_failure_without_threads<Want>(); }

}  // namespace
}  // namespace reelfeed
