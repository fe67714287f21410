#include "cluster/passes.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

#include "cluster/master.hpp"
#include "cluster/worker.hpp"
#include "curate/curator.hpp"

namespace reelfeed {
namespace {

/// The ranks that have finished every pass so far, numbered anew. One that stalled may wake at any
/// time, and its results must not be taken for those of a later pass.
class LiveRanks final : public Transport {
 public:
  explicit LiveRanks(Transport& all) : all_(all), ranks_(all.size()) {
    std::iota(ranks_.begin(), ranks_.end(), 0);
  }

  int rank() const override { return 0; }
  int size() const override { return static_cast<int>(ranks_.size()); }
  void send(int to, std::vector<std::uint8_t> bytes) override {
    all_.send(ranks_[to], std::move(bytes));
  }
  std::optional<Envelope> poll() override {
    std::optional<Envelope> envelope = all_.poll();
    const auto sender = envelope ? std::ranges::find(ranks_, envelope->rank) : ranks_.end();
    if (sender == ranks_.end()) return std::nullopt;
    envelope->rank = static_cast<int>(sender - ranks_.begin());
    return envelope;
  }
  bool busy() const override { return all_.busy(); }
  void finalize() override { all_.finalize(); }
  void abort(int status) override { all_.abort(status); }

  void tell_all(const Message& message) {
    for (int to = 1; to < size(); ++to) send(to, encode(message));
  }

  void drop_stalled(const Master& master) {
    if (master.all_left()) return;
    for (int i = size() - 1; i > 0; --i) {
      if (!master.has_left(i)) ranks_.erase(ranks_.begin() + i);
    }
    tell_all(Release{});  // The master has held that back.
  }

 private:
  Transport& all_;
  std::vector<int> ranks_;
};

}  // namespace

RunReport lead_passes(Transport& transport, const MakeCuration& make_curation,
                      const RunObserver& observer, bool& stalled) {
  LiveRanks live(transport);
  const auto run_pass = [&](CurationPass pass, const Settings& settings,
                            const RunObserver& watcher) {
    if (live.size() == 1) throw Error("no rank is making progress; use --resume to finish the job");
    live.tell_all(NextPass{static_cast<int>(pass)});
    Master master(live);
    const auto drop = [&](const Master* ended) { live.drop_stalled(*ended); };
    const std::unique_ptr<const Master, decltype(drop)> dropping(&master, drop);
    return master.run([&] { return settings; }, watcher);
  };
  // A job with a stalled rank is aborted, and then no rank may be inside MPI_Finalize.
  const auto end = [&](LiveRanks* ranks) {
    stalled = ranks->size() < transport.size();
    if (!stalled) ranks->tell_all(NextPass{});
  };
  const std::unique_ptr<LiveRanks, decltype(end)> ending(&live, end);
  return lead_curation(make_curation(), run_pass, observer);
}

void follow_passes(Transport& transport, const MakeCuration& make_curation) {
  std::optional<Curation> curation;
  for (Backoff backoff;;) {
    const std::optional<Envelope> envelope = transport.poll();
    if (!envelope) {
      std::this_thread::sleep_for(backoff.next());
      continue;
    }
    const std::optional<int> pass = std::get<NextPass>(decode(envelope->bytes)).pass;
    if (!pass) return;
    work_for_master(transport, [&] {
      return curation.emplace(make_curation()).settings(static_cast<CurationPass>(*pass));
    });
  }
}

}  // namespace reelfeed
