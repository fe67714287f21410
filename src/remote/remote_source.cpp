// A URL as a ByteSource.
#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "core/per_process.hpp"
#include "io/remote.hpp"
#include "reelfeed/wait_scope.hpp"
#include "remote/remote_object.hpp"

namespace reelfeed {
namespace {

/// What a demuxer reads first.
constexpr std::int64_t kOpeningBytes = 32 << 10;
/// Enough for a small member of a tar file with the headers around it.
constexpr std::int64_t kLeastWindowBytes = 8 << 10;
constexpr std::int64_t kMostWindowBytes = 4 << 20;
/// Once reading in order has grown the window to this, the next ones are asked for in advance.
constexpr std::int64_t kSteadyWindowBytes = 256 << 10;
constexpr std::int64_t kWindowsAhead = 4;

/// The ranges that were last read without notice. These are mostly headers, which are read again
/// each time their video is opened.
class RecentRanges {
 public:
  void keep(std::shared_ptr<RemoteRange> range) {
    constexpr std::int64_t kMostBytes = 64 << 20;
    const std::lock_guard lock(mutex_);
    bytes_ += cost_of(*range);
    ranges_.push_back(std::move(range));
    for (; bytes_ > kMostBytes; ranges_.pop_front()) bytes_ -= cost_of(*ranges_.front());
  }

 private:
  static std::int64_t cost_of(const RemoteRange& range) { return range.region.size + 1024; }

  std::mutex mutex_;
  std::deque<std::shared_ptr<RemoteRange>> ranges_;
  std::int64_t bytes_ = 0;
};

class RangeFetch final : public Fetch {
 public:
  /// `ahead` is for a fetch that comes before its source is opened.
  RangeFetch(std::shared_ptr<RemoteObject> object, const Extent& extent,
             std::span<const Region> regions, bool ahead)
      : object_(std::move(object)), awaits_(ahead && extent.version.size < 0) {
    for (const Region region : regions) {
      const std::int64_t end =
          extent.archive.empty() ? region.end() : std::min(region.end(), extent.size);
      if (region.offset < 0 || end <= region.offset) continue;
      object_->request({extent.offset + region.offset, end - region.offset}, ranges_, ahead);
    }
    if (awaits_) ++object_->awaited;
  }
  RangeFetch(const RangeFetch&) = delete;
  RangeFetch& operator=(const RangeFetch&) = delete;
  ~RangeFetch() override {
    if (awaits_) --object_->awaited;
  }

  bool is_over() const override { return std::ranges::all_of(ranges_, &RemoteRange::is_over); }
  void wait() const override {
    for (const auto& range : ranges_) WaitScope::wait(range->arrived);
  }
  std::int64_t bytes() const override {
    std::int64_t sum = 0;
    for (const auto& range : ranges_) sum += range->region.size;
    return sum;
  }
  void keep_after_reading() override {
    for (const auto& range : ranges_) range->worth_keeping = true;
  }

 private:
  std::shared_ptr<RemoteObject> object_;
  bool awaits_;
  RemoteRanges ranges_;
};

std::string object_url(const std::string& name, const Extent& extent) {
  return extent.archive.empty() ? name : extent.archive;
}

/// A whole object, or the part of a tar file that holds one member.
class RemoteSource final : public ByteSource {
 public:
  RemoteSource(const std::string& name, const Extent& extent)
      : ByteSource(name, extent),
        object_(RemoteObject::find(object_url(name, extent), extent.version)) {
    if (object_->version().size < 0) {
      if (const auto any = object_->range_at(0, true)) arrive(any);
    }
    if (object_->version().size < 0) {
      ask({0, kOpeningBytes});
      if (!own_.empty()) arrive(own_.front());
    }
    extent_.version = object_->version();
    size_ = extent_.archive.empty() ? extent_.version.size : extent_.size;
    if (extent_.offset + size_ > extent_.version.size) {
      throw RemoteError(path_, "its tar file has changed since it was opened");
    }
  }

  std::string identity() const override {
    return fmt::format("{}\n{}", object_->identity(), extent_.offset);
  }

  bool is_remote() const override { return true; }

  std::shared_ptr<Fetch> will_read(std::span<const Region> regions) const override {
    return std::make_shared<RangeFetch>(object_, extent_, regions, false);
  }

  std::size_t read_some(std::int64_t offset, std::span<std::uint8_t> out) const override {
    if (offset < 0 || offset >= size_) return 0;
    const std::int64_t first = extent_.offset + offset;
    const std::int64_t end = first + std::min(std::ssize(out), size_ - offset);
    for (std::int64_t at = first; at < end;) {
      if (!last_ || at < last_->region.offset || at >= last_->region.end()) {
        last_ = arrive(range_for(at, end));
      }
      const std::int64_t count = std::min(end, last_->region.end()) - at;
      std::copy_n(last_->bytes.get() + (at - last_->region.offset), count,
                  out.begin() + (at - first));
      at += count;
    }
    return end - first;
  }

 private:
  /// Bytes that nobody announced are asked for in windows, which grow while the reads are in order.
  std::shared_ptr<RemoteRange> range_for(std::int64_t at, std::int64_t end) const {
    auto range = object_->range_at(at);
    while (!range) {
      const bool in_order = at >= asked_end_ && at - asked_end_ <= window_;
      window_ = in_order ? std::min(2 * window_, kMostWindowBytes) : kLeastWindowBytes;
      ask({at, std::clamp(end - at, window_, kWindowsAhead * kMostWindowBytes)});
      range = object_->range_at(at);
    }
    const auto lead = [&] { return asked_end_ - at; };
    if (window_ < kSteadyWindowBytes || lead() <= 0) return range;
    window_ = std::min(2 * window_, kMostWindowBytes);
    while (lead() < kWindowsAhead * window_ && asked_end_ < extent_.offset + size_) {
      ask({asked_end_, window_});
    }
    return range;
  }

  void ask(Region region) const {
    if (size_ > 0) region.size = std::min(region.size, extent_.offset + size_ - region.offset);
    RemoteRanges asked;
    object_->request(region, asked);
    while (own_.size() > 2 * kWindowsAhead) own_.pop_front();
    for (auto& range : asked) {
      if (!range->is_over()) range->worth_keeping = true;
      own_.push_back(std::move(range));
    }
    asked_end_ = region.end();
  }

  static std::shared_ptr<RemoteRange> arrive(std::shared_ptr<RemoteRange> range) {
    WaitScope::wait(range->arrived);
    range->arrived.get();
    if (range->worth_keeping.exchange(false)) per_process<RecentRanges>().keep(range);
    return range;
  }

  const std::shared_ptr<RemoteObject> object_;
  mutable std::deque<std::shared_ptr<RemoteRange>> own_;  ///< The latest windows.
  mutable std::shared_ptr<RemoteRange> last_;             ///< It has arrived.
  mutable std::int64_t window_ = kLeastWindowBytes;
  mutable std::int64_t asked_end_ = 0;  ///< Of the latest window, in the object.
};

}  // namespace

std::unique_ptr<const ByteSource> open_remote(const std::string& name, const Extent& extent) {
  return std::make_unique<RemoteSource>(admit_url(name), extent);
}

std::shared_ptr<Fetch> fetch_ahead(const std::string& name, const Extent& extent,
                                   std::span<const Region> regions) {
  return std::make_shared<RangeFetch>(RemoteObject::find(object_url(name, extent), extent.version),
                                      extent, regions, true);
}

}  // namespace reelfeed
