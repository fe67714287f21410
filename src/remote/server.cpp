#include "remote/server.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <system_error>
#include <thread>
#include <utility>

#include "core/per_process.hpp"
#include "core/random.hpp"
#include "io/unavailable.hpp"
#include "io/url.hpp"
#include "remote/http_store.hpp"
#include "remote/s3_store.hpp"
#include "remote/settings.hpp"
#include "storage/quiet_thread.hpp"

namespace reelfeed {
namespace {

/// It is never destroyed, as a request may still use it when it is replaced or the process exits.
std::atomic<const std::shared_ptr<Store>*> custom_store{nullptr};

struct Servers {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Server>> by_name;
};

bool is_custom(const UrlParts& parts) { return parts.scheme.find('+') != std::string::npos; }

std::string server_name(const UrlParts& parts) {
  return is_custom(parts) ? parts.scheme + "://" : parts.origin();
}

std::shared_ptr<Store> store_for(const std::string& url) {
  const UrlParts parts = split_url(url);
  if (is_custom(parts) && custom_store) return *custom_store.load();
  if (!parts.is_http() && parts.scheme != "s3") {
    throw RemoteError(url, fmt::format("{}:// is none of https://, http:// and s3://; in Python, "
                                       "storage= takes any fsspec or obstore store",
                                       parts.scheme));
  }
  if (parts.host.empty()) throw RemoteError(url, "the URL names no server or bucket");
  if (parts.is_http()) return std::make_shared<HttpStore>();
  return std::make_shared<S3Store>(std::string(parts.host));
}

/// A request costs a round trip whatever its size, so even a long GOP is best read in one.
TuningRange server_range(QueueSetting pinned) {
  // Each request holds a file descriptor, and a process may use several servers.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const auto most = static_cast<int>(std::clamp<rlim_t>(files.rlim_cur / 8, 32, 256));
  // A GPU takes 3,000 packed clips a second, and the tuner needs seconds to double the depth for
  // requests of such mixed sizes. So it starts high.
  TuningRange range{{most / 2, kMostRequestBytes}, {16, 4 << 20}, {most, kMostRequestBytes}};
  if (pinned.depth > 0) range.start.depth = range.least.depth = range.most.depth = pinned.depth;
  return range;
}

/// Doubles with each attempt, and is spread at random, so that ranks do not come back together.
double back_off_seconds(int attempt, double asked) {
  Random random{static_cast<std::uint64_t>(Clock::now().time_since_epoch().count())};
  const double longest = std::min(std::ldexp(0.025, std::min(attempt, 16)), 10.0);
  return std::max(random.between(longest / 2, longest), std::min(asked, 60.0));
}

}  // namespace

void set_custom_store(std::shared_ptr<Store> store) {
  custom_store = new std::shared_ptr<Store>(std::move(store));
}

std::vector<ServerReport> server_reports() {
  auto& servers = per_process<Servers>();
  const std::lock_guard lock(servers.mutex);
  std::vector<ServerReport> reports;
  for (const auto& [name, server] : servers.by_name) reports.push_back(server->report());
  return reports;
}

std::shared_ptr<Server> Server::of(const std::string& url) {
  const std::string name = server_name(split_url(url));
  auto& servers = per_process<Servers>();
  const std::lock_guard lock(servers.mutex);
  if (const auto found = servers.by_name.find(name); found != servers.by_name.end()) {
    return found->second;
  }
  return servers.by_name[name] = with_depth(url, 0);
}

std::shared_ptr<Server> Server::with_depth(const std::string& url, int depth) {
  return std::make_shared<Server>(server_name(split_url(url)), store_for(url),
                                  QueueSetting{depth, 0});
}

Server::Server(std::string name, std::shared_ptr<Store> store, QueueSetting pinned)
    : name_(std::move(name)), store_(std::move(store)), queue_(server_range(pinned)) {}

void Server::add(const std::shared_ptr<ServerJob>& job) {
  const std::lock_guard lock(mutex_);
  if (threads_ == 0) wake_thread();
  queue_.add(job, std::this_thread::get_id());
  if (queue_.ready()) wake_thread();
}

/// Each thread that takes a request wakes the next, as long as the queue is ready.
void Server::wake_thread() {
  if (idle_threads_ > 0) return work_.notify_one();
  try {
    quiet_thread("reelfeed-fetch", [self = shared_from_this()] { self->serve(); }).detach();
    ++threads_;
    ++idle_threads_;
  } catch (const std::system_error&) {
    if (threads_ == 0) throw;
  }
}

void Server::serve() {
  constexpr std::chrono::seconds kIdleLife{10};
  std::unique_lock lock(mutex_);
  while (work_.wait_for(lock, kIdleLife, [&] { return queue_.ready(); })) {
    --idle_threads_;
    ReadRequest request = queue_.take(now());
    if (queue_.ready()) wake_thread();
    auto& job = static_cast<ServerJob&>(*request.job);
    std::exception_ptr error = job.error;
    lock.unlock();
    const auto check = [&] {
      if (job.stop.stop_requested()) throw Cancelled();
    };
    try {
      check();
      if (!error) {
        job.read(request.offset, {request.out(), static_cast<std::size_t>(request.size)}, check);
      }
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    queue_.answered(request, now());
    const bool last = queue_.finished(request, error, now());
    ++idle_threads_;
    lock.unlock();
    if (last) job.done(job.error);
    request = {};
    lock.lock();
  }
  --idle_threads_;
  --threads_;
}

/// A server that fails over a fifth of the requests is taken to be overloaded.
void Server::note_outcome(bool failed) {
  const std::lock_guard lock(mutex_);
  failure_score_ = std::max(failure_score_ + (failed ? 4 : -1), 0);
  if (failure_score_ < 2 * queue_.tuner().best().depth) return;
  failure_score_ = 0;
  queue_.halve_depth();
}

void Server::with_retries(const std::string& url, const Store::Check& check,
                          const std::function<void()>& attempt) {
  constexpr int kAttemptsInDoubt = 4;
  for (int attempts = 1;; ++attempts) {
    double pause = 0;
    try {
      ++requests_;
      attempt();
      has_answered_ = true;
      note_outcome(false);
      return;
    } catch (const TransientError& error) {
      const bool in_doubt = !has_answered_ && dynamic_cast<const DoubtfulError*>(&error);
      if (attempts >= most_attempts() || (in_doubt && attempts >= kAttemptsInDoubt)) {
        throw Unavailable(url,
                          fmt::format("after {} attempt{}: {}", attempts, attempts == 1 ? "" : "s",
                                      without_secrets(error.what())));
      }
      pause = back_off_seconds(attempts, error.pause_seconds);
    } catch (const InputError& error) {
      throw RemoteError(url, without_secrets(error.what()));
    }
    ++retries_;
    note_outcome(true);
    for (const auto start = Clock::now(); seconds_since(start) < pause; check()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
}

Store::Answer Server::read(const std::string& url, std::int64_t offset, std::span<std::uint8_t> out,
                           const Store::Check& check) {
  Store::Answer answer;
  with_retries(url, check, [&] {
    answer = store_->read(url, offset, out, check);
    if (answer.count <= 0 && offset < answer.object_size) {
      throw TransientError(fmt::format("no bytes came for offset {}", offset));
    }
  });
  bytes_ += answer.count;
  return answer;
}

Store::Page Server::list(const std::string& folder, bool recursive, const std::string& page,
                         const Store::Check& check) {
  Store::Page listed;
  with_retries(folder, check, [&] { listed = store_->list(folder, recursive, page, check); });
  return listed;
}

ServerReport Server::report() {
  const std::lock_guard lock(mutex_);
  const QueueTotals& totals = queue_.totals();
  const QueueSetting setting = queue_.tuner().best();
  const auto bytes = static_cast<double>(bytes_);
  return {{.drive = name_,
           .backend = "network",
           .note = fmt::format("{} requests, of which {} were retries", requests_.load(),
                               retries_.load()),
           .threads = threads_,
           .depth = setting.depth,
           .request_bytes = setting.request_bytes,
           .bytes = bytes_,
           .bytes_per_second = totals.busy_seconds > 0 ? bytes / totals.busy_seconds : 0,
           .latency_seconds = totals.latencies.percentile(0.5)},
          requests_,
          retries_};
}

}  // namespace reelfeed
