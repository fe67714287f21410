#pragma once
#include <chrono>
#include <future>
#include <memory>
#include <utility>

#include "core/polling.hpp"
#include "io/remote.hpp"
#include "reelfeed/wait_scope.hpp"
#include "runtime/client.hpp"

namespace reelfeed {

/// Runs `step` on a pool thread and waits, so that Ctrl-C works even if it hangs on a dead network
/// drive. `step` takes a CancelToken. One that mostly waits for a server takes no decoder's slot.
template <typename Step>
auto await(Client& client, const Poll& poll, Step step, bool remote = false) {
  const auto cancel = std::make_shared<CancelToken>();
  const auto job = std::make_shared<std::packaged_task<decltype(step(*cancel))()>>(
      [cancel, step = std::move(step)]() mutable {
        const WaitScope scope([&] { cancel->check(); });
        return step(*cancel);
      });
  auto result = job->get_future();
  const auto run = [job] { (*job)(); };
  remote ? post_network_step(run) : client.post(run);
  try {
    wait_until_ready(result, poll);
  } catch (...) {
    cancel->stop();
    throw;
  }
  return result.get();
}

}  // namespace reelfeed
