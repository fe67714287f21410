// What the other folders may ask of remote/, which defines these functions. open_source() and
// list_entries() take URLs too, so most code needs none of them. Waits end with their WaitScope.
#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/byte_source.hpp"
#include "reelfeed/error.hpp"
#include "reelfeed/read.hpp"
#include "reelfeed/store.hpp"

namespace reelfeed {

/// A request has failed for good. It says nothing of the object's content.
struct RemoteError : InputError {
  using InputError::InputError;
};

/// Whether admit_url() has taken a query out of this name.
bool has_query(const std::string& name);

/// For open_source(). With a version in `extent` it makes no request.
std::unique_ptr<const ByteSource> open_remote(const std::string& name, const Extent& extent);

/// Starts to fetch ranges of a source that need not be open, as ByteSource::will_read() does. It
/// does not wait.
std::shared_ptr<Fetch> fetch_ahead(const std::string& name, const Extent& extent,
                                   std::span<const Region> regions);

/// Asks for the versions of many objects at once, so that remote_version() need not wait for each.
void look_up_versions(std::span<const std::string> urls);
/// It may be a minute old. Throws RemoteError.
FileVersion remote_version(const std::string& url);

/// The names below a prefix, relative to it: with `recursive` those of all objects, and otherwise
/// those of its own objects and, with a "/" at the end, of its subfolders. Throws RemoteError.
std::vector<std::string> list_remote(const std::string& folder, bool recursive);

/// Runs a step that mostly waits for the network, on a thread that holds no decoder's slot. Steps
/// start in order, and must not throw.
void post_network_step(std::function<void()> step);

struct ServerReport {
  DriveReport queue;
  std::int64_t requests = 0;  ///< With the repeated ones.
  std::int64_t retries = 0;
};

/// For each server that this process has used.
std::vector<ServerReport> server_reports();

}  // namespace reelfeed
