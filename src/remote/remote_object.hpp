#pragma once
#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "io/byte_source.hpp"
#include "remote/disk_cache.hpp"
#include "remote/server.hpp"

namespace reelfeed {

class RemoteObject;

/// Bytes of an object that are in memory or on their way. Those past the object's end are not set.
/// Once nobody holds it, its request is dropped.
struct RemoteRange {
  RemoteRange() = default;
  RemoteRange(const RemoteRange&) = delete;
  RemoteRange& operator=(const RemoteRange&) = delete;
  ~RemoteRange() { stop.request_stop(); }

  bool is_over() const {
    return arrived.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  std::shared_ptr<RemoteObject> object;
  Region region;
  std::shared_ptr<std::uint8_t> bytes;
  std::shared_future<void> arrived;  ///< It throws if the request has failed.
  std::stop_source stop;
  std::atomic<bool> worth_keeping{false};  ///< It is to stay in memory a while after it is read.
};

using RemoteRanges = std::vector<std::shared_ptr<RemoteRange>>;

/// One version of an object, and those of its ranges that someone holds, so that nothing is asked
/// for twice. Every answer is checked against the version, which the first one sets if it is not
/// known. Any thread may use it.
class RemoteObject : public std::enable_shared_from_this<RemoteObject> {
 public:
  /// With a known `version`, the object that has it. Otherwise a new one, unless one was `awaited`.
  static std::shared_ptr<RemoteObject> find(const std::string& url, const FileVersion& version);

  RemoteObject(std::string url, const FileVersion& version);

  const std::string& url() const { return url_; }
  std::string identity() const { return server_->identity(url_); }
  /// Its size is -1 until an answer has come. `modified_ns` holds a hash of the ETag.
  FileVersion version() const;

  /// Adds the ranges that cover `region` to `held`, and asks for the parts that none covers yet.
  /// With `again`, it also asks for those that have failed.
  void request(Region region, RemoteRanges& held, bool again = false);
  /// The range that holds this byte or, if there is none and `or_later` is set, the next one.
  std::shared_ptr<RemoteRange> range_at(std::int64_t offset, bool or_later = false) const;

  /// How many fetch_ahead() calls without a version are waiting for it to be opened.
  std::atomic<int> awaited{0};

 private:
  std::shared_ptr<RemoteRange> start(Region region, const std::shared_ptr<const DiskCache>& cache);
  void download(std::int64_t offset, std::span<std::uint8_t> out, const Store::Check& check);
  void read_through(const DiskCache& cache, std::int64_t offset, std::span<std::uint8_t> out,
                    const Store::Check& check);
  void check_version(const Store::Answer& answer);

  const std::string url_;
  const std::shared_ptr<Server> server_;
  mutable std::mutex mutex_;
  FileVersion version_;
  std::map<std::int64_t, std::weak_ptr<RemoteRange>> ranges_;  ///< By their ends. None overlap.
  std::size_t ranges_after_sweep_ = 0;
};

}  // namespace reelfeed
