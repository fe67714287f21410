// Reading from an object store that reelfeed does not know itself.
#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "reelfeed/error.hpp"

namespace reelfeed {

/// A failure that may pass, so that the request is made again after a pause.
struct TransientError : InputError {
  explicit TransientError(const std::string& cause, double pause = 0)
      : InputError(cause), pause_seconds(pause) {}

  double pause_seconds;  ///< The least pause, if the server named one.
};

/// The requests to one kind of server. Each call makes one attempt, as reelfeed does the queueing,
/// retrying and caching.
///
/// Failures throw InputError with the cause alone, and reelfeed adds the name. Threads: many call
/// it at once. A call that waits should call `check` often, which throws if nobody wants the
/// answer any more.
class Store {
 public:
  using Check = std::function<void()>;

  struct Answer {
    std::int64_t count = 0;         ///< Of the bytes that were read. It may be less than was asked.
    std::int64_t object_size = -1;  ///< It may stay -1 if the offset is past the end.
    std::string version{};  ///< Of the object that the bytes are from, such as its ETag, if known.
  };

  struct Page {
    std::vector<std::string> names;  ///< Relative to the folder. Those of subfolders end in "/".
    std::string next{};              ///< Asks for the next page. It is empty on the last.
  };

  virtual ~Store() = default;

  virtual Answer read(const std::string& url, std::int64_t offset, std::span<std::uint8_t> out,
                      const Check& check) = 0;
  /// Lists what lies in `folder`, which ends in "/": with `recursive` the objects at any depth,
  /// and otherwise its own objects and subfolders. `page` is empty at first.
  virtual Page list(const std::string& folder, bool recursive, const std::string& page,
                    const Check& check) = 0;
  /// Names the same object in every process, for the caches, and holds no secret. It is empty if
  /// the object must not be cached.
  virtual std::string identity(const std::string& url) = 0;
};

/// The name by which a URL is known from now on, in this process and those forked from it. It has
/// no login or query: these are kept aside, and only requests get them. URLs whose queries differ
/// in more than a signature get different names. Any other name is returned as it is.
std::string admit_url(const std::string& name);

/// From now on, `store` serves the URLs of every scheme that has a "+" in it, such as
/// "gs+1://bucket/a.mp4". Each such scheme has a queue of its own.
void set_custom_store(std::shared_ptr<Store> store);

}  // namespace reelfeed
