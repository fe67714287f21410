#include "input/index_store.hpp"

#include <fmt/core.h>

#include <chrono>
#include <filesystem>

#include "input/index_cache.hpp"
#include "io/staged_file.hpp"
#include "media/image_file.hpp"
#include "media/video_index.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// About ten million frames.
constexpr std::size_t kIndexBudget = 256 << 20;
constexpr std::size_t kBytesPerIndex = 1024;
constexpr std::size_t kBytesPerImage = 128;

/// A tar file may hold two members of one name.
std::string key_of(const Source& entry) {
  return entry.name + "\n" + std::to_string(entry.extent.offset);
}

}  // namespace

Index index_source(const Source& source, CancelToken& cancel, const IndexOptions& options) {
  if (source.images.empty()) {
    const VideoInput input{source.name, source.extent, options.stream, options.salvage};
    if (options.cache.empty()) return index_video(input, cancel);
    const std::filesystem::path base = source.extent.folder ? *source.extent.folder : "";
    make_folder(base / options.cache);
    try {
      return cached_index(base / options.cache, {input.path, input.extent, input.stream}, cancel);
    } catch (const InputError&) {
      if (!options.salvage) throw;
    }
    // The index of a damaged file is not cached, as a client without `salvage` must refuse the
    // file.
    return index_video(input, cancel);
  }
  if (options.stream > 0) {
    throw InputError(source.name, fmt::format("has no video stream {}; images have only stream 0",
                                              options.stream));
  }
  return index_images(source.name, source.images, options.image_rate, source.extent);
}

IndexStore::Future IndexStore::find(const Source& entry) {
  std::string key = key_of(entry);
  const std::lock_guard lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    kept_.splice(kept_.begin(), kept_, found->second);
    return kept_.front().index;
  }
  const auto task = std::make_shared<std::packaged_task<std::shared_ptr<const Index>()>>(
      [entry, options = options_, cancel = cancel_] {
        cancel->check();
        return std::make_shared<const Index>(index_source(entry, *cancel, options));
      });
  Future index = task->get_future().share();
  post_([task] { (*task)(); });
  kept_.push_front({std::move(key), index});
  by_key_[kept_.front().key] = kept_.begin();
  return index;
}

std::shared_ptr<const Index> IndexStore::get(const Source& entry, const Poll& poll) {
  const Future future = find(entry);
  while (future.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    if (poll) poll();
  }
  try {
    account(entry, future.get().get());
  } catch (...) {
    account(entry, nullptr);
    throw;
  }
  return future.get();
}

void IndexStore::account(const Source& entry, const Index* index) {
  const std::lock_guard lock(mutex_);
  const auto drop = [&](std::list<Kept>::iterator kept) {
    bytes_ -= kept->bytes;
    by_key_.erase(kept->key);
    kept_.erase(kept);
  };
  const auto found = by_key_.find(key_of(entry));
  if (found == by_key_.end()) return;
  if (!index) return drop(found->second);
  if (found->second->bytes > 0) return;
  bytes_ += found->second->bytes = kBytesPerIndex + index->packets.capacity() * sizeof(Packet) +
                                   index->starts.capacity() * sizeof(RandomAccessPoint) +
                                   index->times.capacity() * sizeof(std::int64_t) +
                                   index->images.size() * kBytesPerImage;
  while (bytes_ > kIndexBudget && kept_.size() > 1) drop(std::prev(kept_.end()));
}

}  // namespace reelfeed
