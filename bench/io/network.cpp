#include "bench/io/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <set>

#include "bench/results/metrics.hpp"
#include "core/random.hpp"
#include "input/search.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"
#include "remote/server.hpp"
#include "storage/read_options.hpp"

namespace reelfeed::bench {
namespace {

struct ServedObject {
  std::string url;
  std::int64_t size = 0;
};

/// Some of the objects, spread over all that the names stand for.
std::vector<ServedObject> find_objects(const std::vector<std::string>& paths) {
  constexpr std::size_t kMostObjects = 256;
  std::set<std::string> all;
  for (const Source& source : search(paths, {.client = SearchFor::load}).sources) {
    all.insert(source.files().begin(), source.files().end());
  }
  std::vector<std::string> urls;
  for (std::size_t number = 0; const std::string& url : all) {
    if (split_url(url).origin() != split_url(*all.begin()).origin() || !is_url(url)) {
      throw UsageError("measure one server at a time, and drives apart from it");
    }
    if (number++ % (all.size() / kMostObjects + 1) == 0) urls.push_back(url);
  }
  look_up_versions(urls);
  std::vector<ServedObject> objects;
  for (const std::string& url : urls) {
    if (const std::int64_t size = remote_version(url).size; size > 0)
      objects.push_back({url, size});
  }
  if (objects.empty()) throw InputError(admit_url(paths.front()), "holds nothing to read");
  return objects;
}

/// Keeps a queue of its own supplied with requests of one size.
class NetworkLoad {
 public:
  struct Totals {
    std::int64_t requests = 0;
    std::int64_t bytes = 0;
    Latencies latencies;
  };

  /// A `depth` of 0 is tuned.
  NetworkLoad(std::span<const ServedObject> objects, int depth, std::int64_t request_bytes)
      : objects_(objects),
        request_bytes_(request_bytes),
        server_(Server::with_depth(objects.front().url, depth)) {}
  NetworkLoad(const NetworkLoad&) = delete;
  NetworkLoad& operator=(const NetworkLoad&) = delete;
  ~NetworkLoad() {
    stop_.request_stop();
    std::unique_lock lock(mutex_);
    answered_.wait(lock, [&] { return pending_ == 0; });
  }

  Server& server() { return *server_; }

  /// Goes on for `seconds`, and until each connection has answered twice. Returns the time taken.
  double run(double seconds, Totals& totals) {
    const auto start = Clock::now();
    const int depth = server_->report().queue.depth;
    std::unique_lock lock(mutex_);
    totals_ = {};
    while (seconds_since(start) < seconds || totals_.requests < std::int64_t{2} * depth) {
      if (failure_) std::rethrow_exception(failure_);
      for (; pending_ < 2 * kMostDepth; ++pending_) add_request();
      answered_.wait(lock);
    }
    totals = totals_;
    return seconds_since(start);
  }

 private:
  void add_request() {
    const ServedObject& object = objects_[random_.below(std::ssize(objects_))];
    const std::int64_t size = std::min(request_bytes_, object.size);
    const std::int64_t offset = random_.below(object.size - size + 1);
    // The queue wants a destination, but only a thread's own scratch memory is written.
    const auto job = std::make_shared<ServerJob>();
    job->size = size;
    job->out = unused_.get();
    job->stop = stop_.get_token();
    job->read = [=, this, &object](std::int64_t part_offset, std::span<std::uint8_t> part,
                                   const Store::Check& check) {
      thread_local std::vector<std::uint8_t> scratch;
      scratch.resize(part.size());
      const auto start = Clock::now();
      const Store::Answer answer = server_->read(object.url, offset + part_offset, scratch, check);
      const std::lock_guard lock(mutex_);
      ++totals_.requests;
      totals_.bytes += answer.count;
      totals_.latencies.add(seconds_since(start));
    };
    job->done = [this](const std::exception_ptr& error) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = error;
      --pending_;
      answered_.notify_all();
    };
    server_->add(job);
  }

  const std::span<const ServedObject> objects_;
  const std::int64_t request_bytes_;
  const std::shared_ptr<Server> server_;
  const std::unique_ptr<std::uint8_t[]> unused_{new std::uint8_t[request_bytes_]};
  std::stop_source stop_;
  Random random_{static_cast<std::uint64_t>(Clock::now().time_since_epoch().count())};

  std::mutex mutex_;
  std::condition_variable answered_;
  int pending_ = 0;
  Totals totals_;
  std::exception_ptr failure_;
};

struct NetworkResult {
  bool tuned = false;
  int depth = 0;
  double request_bytes = 0;  ///< Their mean, as an object may be smaller than was asked for.
  double bandwidth = 0;      ///< In bytes a second.
  double spread = 0;
  Latencies latencies{};
  std::int64_t retries = 0;
};

NetworkResult measure_setting(std::span<const ServedObject> objects, int depth, std::int64_t bytes,
                              const IoOptions& options) {
  NetworkLoad load(objects, depth, bytes);
  NetworkLoad::Totals totals;
  load.run(depth == 0 ? options.seconds * options.repeats : 0, totals);  // Connects, and tunes.
  NetworkResult result{.tuned = depth == 0};
  std::vector<double> rates;
  for (int repeat = 0; repeat < options.repeats; ++repeat) {
    const double seconds = load.run(options.seconds, totals);
    rates.push_back(static_cast<double>(totals.bytes) / seconds);
    result.latencies.merge(totals.latencies);
  }
  std::ranges::sort(rates);
  result.bandwidth = rates[rates.size() / 2];
  result.spread = (rates.back() - rates.front()) / result.bandwidth;
  result.request_bytes = static_cast<double>(totals.bytes) / static_cast<double>(totals.requests);
  const ServerReport report = load.server().report();
  result.depth = report.queue.depth;
  result.retries = report.retries;
  return result;
}

void advise(std::span<const NetworkResult> results, Table& table) {
  const NetworkResult& best = *std::ranges::max_element(results, {}, &NetworkResult::bandwidth);
  const NetworkResult& small = *std::ranges::max_element(
      results, {}, [](const NetworkResult& r) { return r.bandwidth / r.request_bytes; });
  const NetworkResult& deepest = *std::ranges::max_element(results, {}, &NetworkResult::depth);
  table.findings.emplace_back(
      "ceiling",
      fmt::format("One process gets {:.0f} MB/s, or {:.0f} clips a second whose packets are {:.0f} "
                  "KiB each. A video's first clip takes up to three more requests, for its index.",
                  best.bandwidth / 1e6, small.bandwidth / small.request_bytes,
                  small.request_bytes / 1024));
  const bool compares =
      std::ranges::any_of(results, [&](auto& r) { return r.depth < deepest.depth; });
  const bool is_saturated = std::ranges::any_of(results, [&](const NetworkResult& r) {
    return r.depth < deepest.depth && r.bandwidth > 0.75 * best.bandwidth;
  });
  if (compares) {
    table.findings.emplace_back(
        "advice",
        is_saturated
            ? "More requests at once gain little, so the link, the server or this host's CPU is "
              "the "
              "limit. Fetch fewer bytes: 'reelfeed pack' makes smaller GOPs, and REELFEED_CACHE "
              "keeps them for the next epoch."
            : "The rate still grows with the requests in flight, so round trips are the limit. "
              "More "
              "processes get more, and REELFEED_CACHE spares them in later epochs.");
  }
  std::int64_t retries = 0;
  for (const NetworkResult& result : results) retries += result.retries;
  if (retries > 0) {
    table.findings.emplace_back(
        "warning", fmt::format("{} requests failed and were made again. If the server throttles, "
                               "spread the objects over more prefixes.",
                               retries));
  }
}

}  // namespace

bool is_network_path(const std::string& path) { return is_url(path); }

Table sweep_network(const IoOptions& options,
                    const std::function<void(std::size_t, std::size_t)>& progress) {
  if (!options.backends.empty() || !options.threads.empty() || !options.devices.empty()) {
    throw UsageError("--backend, --threads and --device are for drives, not for URLs");
  }
  std::vector<std::int64_t> sizes;
  for (const std::string& text : options.sizes) {
    sizes.push_back(parse_byte_count(text).value_or(0));
    if (sizes.back() < 1 || sizes.back() > kMostRequestBytes) {
      throw UsageError(fmt::format("--size {}: expected at most 16M, as in 256K", text));
    }
  }
  if (sizes.empty()) sizes = {128 << 10, 1 << 20};
  std::vector<int> depths = options.depths;
  if (depths.empty() && !options.tuned_only) depths = {1, 8, 32, kMostDepth};
  depths.insert(depths.begin(), 0);

  const std::vector<ServedObject> objects = find_objects(options.paths);
  Table table{"io-network",
              {{"server", split_url(objects.front().url).origin()},
               {"objects", std::to_string(objects.size())}},
              metrics_of("io-network"),
              {}};
  std::vector<NetworkResult> results;
  for (const std::int64_t size : sizes) {
    for (const int depth : depths) {
      progress(results.size() + 1, sizes.size() * depths.size());
      const NetworkResult& r = results.emplace_back(measure_setting(objects, depth, size, options));
      table.add_row({{"setting", std::string(r.tuned ? "tuned" : "pinned")},
                     {"depth", r.depth},
                     {"request_kib", r.request_bytes / 1024},
                     {"bandwidth", r.bandwidth / 1e6},
                     {"request_rate", r.bandwidth / r.request_bytes},
                     {"spread", r.spread},
                     {"latency_p50", 1e3 * r.latencies.percentile(0.5)},
                     {"latency_p99", 1e3 * r.latencies.percentile(0.99)},
                     {"retries", r.retries}});
    }
  }
  advise(results, table);
  return table;
}

}  // namespace reelfeed::bench
