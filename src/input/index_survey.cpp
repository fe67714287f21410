#include "input/index_survey.hpp"
#include "core/polling.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>
#include <vector>

namespace reelfeed {
namespace {

/// An outline takes less time than handing a task to a thread does.
constexpr std::int64_t kOutlinesPerTask = 128;
constexpr std::int64_t kIndexesAheadPerCore = 8;
/// So many are indexed within a second, which finds more kinds of damage at the start.
constexpr std::int64_t kMostIndexedAtOnce = 1000;

}  // namespace

IndexSurvey::IndexSurvey(IndexStore& store, std::int64_t count, SourceOf source_of, Need need,
                         int cores)
    : store_(store),
      count_(count),
      source_of_(std::move(source_of)),
      reads_tables_(need == Need::times && count > kMostIndexedAtOnce),
      cores_(cores) {}

std::shared_ptr<const Index> IndexSurvey::next(const Source& source, const Poll& poll) {
  const std::int64_t end = std::min(count_, next_ + kIndexesAheadPerCore * cores_);
  await_outlines(end, poll);
  for (; prepared_ < end; ++prepared_) {
    if (!known_[prepared_ - next_]) store_.prepare(source_of_(prepared_));
  }
  const std::optional<Outline> outline = std::move(known_.front());
  known_.pop_front();
  ++next_;
  return outline ? std::make_shared<const Index>(outline->to_index(source.name))
                 : store_.get(source, poll);
}

void IndexSurvey::await_outlines(std::int64_t end, const Poll& poll) {
  while (next_ + std::ssize(known_) < end) {
    while (asked_ < count_ && std::ssize(coming_) < 2 * cores_) {
      std::vector<Source> sources(std::min(kOutlinesPerTask, count_ - asked_));
      for (Source& source : sources) source = source_of_(asked_++);
      coming_.push_back(store_.outlines(std::move(sources), reads_tables_));
    }
    wait_until_ready(coming_.front(), poll);
    std::ranges::move(coming_.front().get(), std::back_inserter(known_));
    coming_.pop_front();
  }
}

}  // namespace reelfeed
