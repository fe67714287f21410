// From a source to its index: made anew, or taken from the cache on disk or from memory.
#pragma once
#include <cstddef>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "core/cancel_token.hpp"
#include "core/span.hpp"
#include "input/sources.hpp"

namespace reelfeed {

struct IndexOptions {
  int stream = 0;  ///< This and the next are as in VideoInput.
  bool salvage = false;
  Ratio image_rate{30, 1};
  /// A folder that keeps indexes for later runs, which is made if it is missing. A relative name
  /// has the same base as the source's.
  std::string cache{};
};

/// Throws InputError, or OutputError if the cache's folder cannot be made.
Index index_source(const Source& source, CancelToken& cancel, const IndexOptions& options = {});

/// For indexes that are wanted again and again: each is made when it is first wanted, and they are
/// kept in memory within a budget. Any thread may call it.
class IndexStore {
 public:
  /// Runs a step on another thread.
  using Post = std::function<void(std::function<void()>)>;

  IndexStore(IndexOptions options, Post post)
      : options_(std::move(options)), post_(std::move(post)) {}
  IndexStore(const IndexStore&) = delete;
  IndexStore& operator=(const IndexStore&) = delete;
  ~IndexStore() { cancel_->stop(); }

  /// Starts building an index that will be wanted soon.
  void prepare(const Source& entry) { find(entry); }
  /// Throws as index_source() does. A failure is forgotten, since a file may be repaired.
  std::shared_ptr<const Index> get(const Source& entry, const Poll& poll);
  void forget(const Source& entry) { account(entry, nullptr); }

 private:
  using Future = std::shared_future<std::shared_ptr<const Index>>;
  struct Kept {
    std::string key;
    Future index;
    std::size_t bytes = 0;
  };

  Future find(const Source& entry);
  void account(const Source& entry, const Index* index);

  IndexOptions options_;
  Post post_;
  std::shared_ptr<CancelToken> cancel_ = std::make_shared<CancelToken>();
  std::mutex mutex_;
  std::list<Kept> kept_;  ///< Most recently used first.
  std::unordered_map<std::string_view, std::list<Kept>::iterator> by_key_;
  std::size_t bytes_ = 0;
};

}  // namespace reelfeed
