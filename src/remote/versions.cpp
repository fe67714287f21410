#include <deque>
#include <mutex>
#include <unordered_map>

#include "core/per_process.hpp"
#include "io/remote.hpp"
#include "reelfeed/wait_scope.hpp"
#include "remote/remote_object.hpp"

namespace reelfeed {
namespace {

/// The answers to the latest look_up_versions().
struct LookedUpVersions {
  struct Result {
    FileVersion version;
    std::shared_future<void> arrived;
  };

  std::mutex mutex;
  std::unordered_map<std::string, Result> by_url;
  Clock::time_point when;
};

/// A signed URL allows only GET, so this asks for one byte and does not use HEAD.
std::shared_ptr<RemoteRange> ask_for_version(const std::string& url) {
  RemoteRanges ranges;
  std::make_shared<RemoteObject>(url, FileVersion())->request({0, 1}, ranges);
  return ranges.front();
}

}  // namespace

void look_up_versions(std::span<const std::string> urls) {
  constexpr std::size_t kMostAtOnce = 512;
  decltype(LookedUpVersions::by_url) results;
  std::deque<std::shared_ptr<RemoteRange>> asked;
  while (!urls.empty() || !asked.empty()) {
    for (; !urls.empty() && asked.size() < kMostAtOnce; urls = urls.subspan(1)) {
      asked.push_back(ask_for_version(urls.front()));
    }
    const RemoteRange& range = *asked.front();
    WaitScope::wait(range.arrived);
    results[range.object->url()] = {range.object->version(), range.arrived};
    asked.pop_front();
  }
  auto& latest = per_process<LookedUpVersions>();
  const std::lock_guard lock(latest.mutex);
  latest.by_url = std::move(results);
  latest.when = Clock::now();
}

FileVersion remote_version(const std::string& url) {
  constexpr double kMostAgeSeconds = 60;
  auto& latest = per_process<LookedUpVersions>();
  std::unique_lock lock(latest.mutex);
  if (const auto found = latest.by_url.find(url);
      found != latest.by_url.end() && seconds_since(latest.when) < kMostAgeSeconds) {
    found->second.arrived.get();
    return found->second.version;
  }
  lock.unlock();
  const auto range = ask_for_version(url);
  WaitScope::wait(range->arrived);
  range->arrived.get();
  return range->object->version();
}

}  // namespace reelfeed
