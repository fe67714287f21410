#pragma once
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <optional>

#include "input/index_store.hpp"

namespace reelfeed {

/// Gives the frames' times and size of many videos in turn, as a Loader needs them at its start. It
/// works ahead on the store's threads, and indexes only the videos that have no cheap outline.
class IndexSurvey {
 public:
  using SourceOf = std::function<Source(std::int64_t)>;

  enum class Need { times, times_and_size };

  /// The store must outlive it.
  IndexSurvey(IndexStore& store, std::int64_t count, SourceOf source_of, Need need, int cores);

  /// The index of the next video, which may be made of an Outline. Throws as IndexStore::get()
  /// does, and has then moved on too.
  std::shared_ptr<const Index> next(const Source& source, const Poll& poll);

 private:
  /// Waits until the outlines before `end` are known.
  void await_outlines(std::int64_t end, const Poll& poll);

  IndexStore& store_;
  std::int64_t count_;
  SourceOf source_of_;
  bool reads_tables_;
  std::int64_t cores_;
  std::int64_t next_ = 0;
  std::int64_t prepared_ = 0;  ///< The videos before it have an outline, or an index under way.
  std::int64_t asked_ = 0;
  std::deque<std::optional<Outline>> known_;  ///< From `next_` on.
  std::deque<std::future<IndexStore::Outlines>> coming_;
};

}  // namespace reelfeed
