#include <future>
#include <set>
#include <stop_token>

#include "io/remote.hpp"
#include "reelfeed/wait_scope.hpp"
#include "remote/server.hpp"
#include "storage/quiet_thread.hpp"

namespace reelfeed {
namespace {

std::vector<std::string> list_all_pages(const std::string& folder, bool recursive,
                                        const std::stop_token& stop) {
  const auto server = Server::of(folder);
  const auto check = [&] {
    if (stop.stop_requested()) throw Cancelled();
  };
  std::vector<std::string> names;
  std::set<std::string> pages;
  std::string page;
  do {
    check();
    if (!pages.insert(page).second) throw RemoteError(folder, "the server's listing never ends");
    Store::Page listed = server->list(folder, recursive, page, check);
    for (std::string& name : listed.names) {
      // Consoles mark a folder with an empty object of its name.
      if (!name.empty() && !(recursive && name.ends_with('/'))) names.push_back(std::move(name));
    }
    page = listed.next;
  } while (!page.empty());
  return names;
}

}  // namespace

std::vector<std::string> list_remote(const std::string& folder, bool recursive) {
  // On a thread of its own, as a custom store may hang where nothing can interrupt it.
  std::stop_source stop;
  std::packaged_task task(
      [prefix = folder.ends_with('/') ? folder : folder + '/', recursive,
       token = stop.get_token()] { return list_all_pages(prefix, recursive, token); });
  auto names = task.get_future();
  quiet_thread("reelfeed-list", std::move(task)).detach();
  try {
    WaitScope::wait(names);
  } catch (...) {
    stop.request_stop();
    throw;
  }
  return names.get();
}

}  // namespace reelfeed
