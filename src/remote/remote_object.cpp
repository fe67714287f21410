#include "remote/remote_object.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/digest.hpp"
#include "core/per_process.hpp"

namespace reelfeed {
namespace {

struct RemoteObjects {
  std::mutex mutex;
  std::unordered_multimap<std::string, std::weak_ptr<RemoteObject>> by_url;
  std::size_t count_after_sweep = 0;
};

/// Drops the expired entries of a map whenever it has doubled, so that costs little for each.
template <typename Map>
void sweep(Map& map, std::size_t& count_after_sweep) {
  if (map.size() < 2 * count_after_sweep + 64) return;
  std::erase_if(map, [](const auto& entry) { return entry.second.expired(); });
  count_after_sweep = map.size();
}

bool has_failed(const RemoteRange& range) {
  try {
    if (range.is_over()) range.arrived.get();
    return false;
  } catch (...) {
    return true;
  }
}

}  // namespace

std::shared_ptr<RemoteObject> RemoteObject::find(const std::string& url,
                                                 const FileVersion& version) {
  auto& objects = per_process<RemoteObjects>();
  const std::lock_guard lock(objects.mutex);
  for (auto [entry, end] = objects.by_url.equal_range(url); entry != end;) {
    auto object = entry->second.lock();
    if (object && (version.size < 0 ? object->awaited > 0 : version.matches(object->version()))) {
      return object;
    }
    entry = object ? std::next(entry) : objects.by_url.erase(entry);
  }
  sweep(objects.by_url, objects.count_after_sweep);
  auto object = std::make_shared<RemoteObject>(url, version);
  objects.by_url.emplace(url, object);
  return object;
}

RemoteObject::RemoteObject(std::string url, const FileVersion& version)
    : url_(std::move(url)), server_(Server::of(url_)), version_(version) {}

FileVersion RemoteObject::version() const {
  const std::lock_guard lock(mutex_);
  return version_;
}

std::shared_ptr<RemoteRange> RemoteObject::range_at(std::int64_t offset, bool or_later) const {
  const std::lock_guard lock(mutex_);
  for (auto entry = ranges_.upper_bound(offset); entry != ranges_.end(); ++entry) {
    auto range = entry->second.lock();
    if (range) return or_later || range->region.offset <= offset ? range : nullptr;
  }
  return nullptr;
}

void RemoteObject::request(Region region, RemoteRanges& held, bool again) {
  const auto cache = DiskCache::current();
  std::int64_t at = region.offset;
  std::int64_t end = region.end();
  if (cache) {  // It keeps whole blocks.
    at -= at % DiskCache::kBlockBytes;
    end = round_up(end, DiskCache::kBlockBytes);
  }
  const std::lock_guard lock(mutex_);
  if (version_.size >= 0) end = std::min(end, version_.size);
  sweep(ranges_, ranges_after_sweep_);
  while (at < end) {
    const auto next = ranges_.upper_bound(at);
    auto range = next == ranges_.end() ? nullptr : next->second.lock();
    if (next != ranges_.end() && (!range || (again && has_failed(*range)))) {
      ranges_.erase(next);
      continue;
    }
    if (!range || range->region.offset > at) {
      range = start({at, std::min(range ? range->region.offset : end, end) - at}, cache);
      ranges_[range->region.end()] = range;
    }
    at = range->region.end();
    held.push_back(std::move(range));
  }
}

std::shared_ptr<RemoteRange> RemoteObject::start(Region region,
                                                 const std::shared_ptr<const DiskCache>& cache) {
  auto range = std::make_shared<RemoteRange>();
  range->object = shared_from_this();
  range->region = region;
  range->bytes.reset(new std::uint8_t[region.size], std::default_delete<std::uint8_t[]>());
  const auto promise = std::make_shared<std::promise<void>>();
  range->arrived = promise->get_future().share();

  const auto job = std::make_shared<ServerJob>();
  job->offset = region.offset;
  job->size = region.size;
  job->out = range->bytes.get();
  job->stop = range->stop.get_token();
  job->done = [promise, bytes = range->bytes](const std::exception_ptr& error) {
    error ? promise->set_exception(error) : promise->set_value();
  };
  job->read = [self = shared_from_this(), cache](std::int64_t offset, std::span<std::uint8_t> out,
                                                 const Store::Check& check) {
    cache ? self->read_through(*cache, offset, out, check) : self->download(offset, out, check);
  };
  server_->add(job);
  return range;
}

void RemoteObject::download(std::int64_t offset, std::span<std::uint8_t> out,
                            const Store::Check& check) {
  while (!out.empty()) {
    if (const std::int64_t size = version().size; size >= 0 && offset >= size) return;
    const Store::Answer answer = server_->read(url_, offset, out, check);
    if (answer.object_size < 0 && offset >= version().size) return;
    check_version(answer);
    offset += answer.count;
    out = out.subspan(answer.count);
  }
}

void RemoteObject::check_version(const Store::Answer& answer) {
  const auto tag = static_cast<std::int64_t>(strong_hash(answer.version)[0] >> 1);
  const FileVersion seen{answer.object_size, answer.version.empty() ? 0 : tag};
  const std::lock_guard lock(mutex_);
  if (version_.size < 0) version_ = seen;
  if (!version_.matches(seen)) {
    throw RemoteError(url_, "the object has changed since it was opened");
  }
}

void RemoteObject::read_through(const DiskCache& cache, std::int64_t offset,
                                std::span<std::uint8_t> out, const Store::Check& check) {
  constexpr std::int64_t kBlock = DiskCache::kBlockBytes;
  // The cache may hold an older version, and only the server knows which one is current.
  if (std::uint8_t first = 0; version().size < 0) download(0, {&first, 1}, check);
  const FileVersion known = version();
  const std::string name = identity();
  if (known.modified_ns == 0 || name.empty()) return download(offset, out, check);
  const std::string object = fmt::format("{} {} {}", known.size, known.modified_ns, name);

  const std::int64_t end = std::min(offset + std::ssize(out), known.size);
  const auto part = [&](std::int64_t from, std::int64_t to) {
    return out.subspan(from - offset, std::min(to, end) - from);
  };
  const auto is_whole_block = [&](std::int64_t at) {
    return at % kBlock == 0 && std::min(at + kBlock, known.size) <= end;
  };
  // One request takes all from the first block that is missing to the last.
  std::vector<std::int64_t> missing;
  for (std::int64_t at = offset; at < end; at += kBlock - at % kBlock) {
    if (!is_whole_block(at) ||
        !cache.get(DiskCache::key_of(object, at / kBlock), part(at, at + kBlock))) {
      missing.push_back(at);
    }
  }
  if (missing.empty()) return;
  download(missing.front(), part(missing.front(), missing.back() + kBlock), check);
  for (const std::int64_t at : missing) {
    if (is_whole_block(at))
      cache.put(DiskCache::key_of(object, at / kBlock), part(at, at + kBlock));
  }
}

}  // namespace reelfeed
