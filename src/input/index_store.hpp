// From a source to its index: made anew, or taken from a set index, the cache on disk or memory.
#pragma once
#include <cstddef>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/cancel_token.hpp"
#include "core/span.hpp"
#include "input/set_finder.hpp"
#include "input/sources.hpp"
#include "media/outline.hpp"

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
  /// Has the next get() look at the file first, and index it again if it has changed.
  void doubt(const Source& entry);

  using Outlines = std::vector<std::optional<Outline>>;
  /// Starts finding the outline of each source that has one at little cost: those of a packed set
  /// and, with `reads_tables`, plain MP4 files, whose outlines have no size. For the others, and
  /// for any that cannot be read, there is get().
  std::future<Outlines> outlines(std::vector<Source> sources, bool reads_tables);

  bool has_met_packed_videos() const { return sets_->has_found_any(); }
  /// What was wrong with the indexes of packed sets.
  std::vector<std::string> notes() const { return sets_->notes(); }

 private:
  using Future = std::shared_future<std::shared_ptr<const Index>>;
  struct Kept {
    std::string key;
    Future index;
    std::size_t bytes = 0;
    std::shared_ptr<const Index> taken{};  ///< Null until get() has returned it.
    bool doubted = false;
  };

  Future find(const Source& entry);
  void drop(std::list<Kept>::iterator kept);
  void account(const Source& entry, const std::shared_ptr<const Index>& index);

  IndexOptions options_;
  Post post_;
  std::shared_ptr<CancelToken> cancel_ = std::make_shared<CancelToken>();
  std::shared_ptr<SetFinder> sets_ = std::make_shared<SetFinder>();
  std::mutex mutex_;
  std::list<Kept> kept_;  ///< Most recently used first.
  std::unordered_map<std::string_view, std::list<Kept>::iterator> by_key_;
  std::size_t bytes_ = 0;
};

}  // namespace reelfeed
