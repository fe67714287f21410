#include "input/index_store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "core/polling.hpp"
#include "core/text.hpp"
#include "input/index_cache.hpp"
#include "io/byte_source.hpp"
#include "io/remote.hpp"
#include "io/staged_file.hpp"
#include "io/url.hpp"
#include "media/image_file.hpp"
#include "media/mp4_outline.hpp"
#include "media/video_index.hpp"
#include "reelfeed/error.hpp"
#include "reelfeed/wait_scope.hpp"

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

/// A packed video has one stream.
bool takes_first_stream(const IndexOptions& options) {
  return options.stream == 0 || options.stream == kBestStream;
}

Index index_by_set_or_anew(const Source& source, SetFinder& sets, CancelToken& cancel,
                           const IndexOptions& options) {
  const std::optional<PackedVideo> packed = sets.find(source);
  if (auto index = packed && takes_first_stream(options) ? sets.index_of(*packed) : std::nullopt)
    return std::move(*index);
  return index_source(packed ? packed->source : source, cancel, options);
}

std::optional<Outline> cheap_outline(const Source& source, SetFinder& sets,
                                     const IndexOptions& options, bool reads_tables) try {
  if (!takes_first_stream(options)) return std::nullopt;
  if (std::optional<PackedVideo> packed = sets.find(source)) {
    if (!sets.is_unchanged(*packed)) return std::nullopt;
    return std::move(packed->entry.outline);
  }
  // Whoever gives a cache wants it filled, and reading from it costs little.
  if (!reads_tables || !options.cache.empty() || !source.images.empty() || is_url(source.name) ||
      !is_one_of(extension_of(source.name), " .mp4 .m4v .mov ")) {
    return std::nullopt;
  }
  return outline_of_plain_mp4(*open_source(source.name, source.extent, OnChange::ignore));
} catch (const InputError&) {
  return std::nullopt;
}

bool is_still_valid(const Index& index) {
  const Stream& stream = *index.stream;
  Extent place = stream.extent;
  place.version = {};  // Only then is a server asked.
  return index.images.empty() && current_version(stream.path, place).matches(stream.extent.version);
}

}  // namespace

Index index_source(const Source& source, CancelToken& cancel, const IndexOptions& options) {
  const WaitScope scope([&] { cancel.check(); });
  const bool is_image_member = !source.extent.archive.empty() && is_image_name(source.name);
  if (source.images.empty() && !is_image_member) {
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
  return index_images(source.name, is_image_member ? std::vector{source.name} : source.images,
                      options.image_rate, source.extent);
}

IndexStore::Future IndexStore::find(const Source& entry) {
  std::string key = key_of(entry);
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const Index> doubted;
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    kept_.splice(kept_.begin(), kept_, found->second);
    if (!kept_.front().doubted) return kept_.front().index;
    doubted = kept_.front().taken;
    drop(kept_.begin());
  }
  const auto task = std::make_shared<std::packaged_task<std::shared_ptr<const Index>()>>(
      [entry, doubted, options = options_, sets = sets_, cancel = cancel_] {
        cancel->check();
        const WaitScope scope([&] { cancel->check(); });
        if (doubted && is_still_valid(*doubted)) return doubted;
        return std::make_shared<const Index>(index_by_set_or_anew(entry, *sets, *cancel, options));
      });
  Future index = task->get_future().share();
  const auto step = [task] { (*task)(); };
  is_url(entry.name) ? post_network_step(step) : post_(step);
  kept_.push_front({std::move(key), index});
  by_key_[kept_.front().key] = kept_.begin();
  return index;
}

std::shared_ptr<const Index> IndexStore::get(const Source& entry, const Poll& poll) {
  const Future future = find(entry);
  wait_until_ready(future, poll);
  try {
    account(entry, future.get());
  } catch (...) {
    account(entry, nullptr);
    throw;
  }
  return future.get();
}

void IndexStore::doubt(const Source& entry) {
  const std::lock_guard lock(mutex_);
  const auto found = by_key_.find(key_of(entry));
  // An index that nobody has taken yet is newer than the failure.
  if (found != by_key_.end() && found->second->taken) found->second->doubted = true;
}

std::future<IndexStore::Outlines> IndexStore::outlines(std::vector<Source> sources,
                                                       bool reads_tables) {
  const bool remote = std::ranges::any_of(sources, is_url, &Source::name);
  const auto task = std::make_shared<std::packaged_task<Outlines()>>(
      [sources = std::move(sources), reads_tables, options = options_, sets = sets_,
       cancel = cancel_] {
        const WaitScope scope([&] { cancel->check(); });
        Outlines found;
        for (const Source& source : sources) {
          cancel->check();
          found.push_back(cheap_outline(source, *sets, options, reads_tables));
        }
        return found;
      });
  auto found = task->get_future();
  const auto step = [task] { (*task)(); };
  remote ? post_network_step(step) : post_(step);
  return found;
}

void IndexStore::drop(std::list<Kept>::iterator kept) {
  bytes_ -= kept->bytes;
  by_key_.erase(kept->key);
  kept_.erase(kept);
}

void IndexStore::account(const Source& entry, const std::shared_ptr<const Index>& index) {
  const std::lock_guard lock(mutex_);
  const auto found = by_key_.find(key_of(entry));
  if (found == by_key_.end()) return;
  if (!index) return drop(found->second);
  if (found->second->taken) return;
  found->second->taken = index;
  bytes_ += found->second->bytes = kBytesPerIndex + index->packets.capacity() * sizeof(Packet) +
                                   index->starts.capacity() * sizeof(RandomAccessPoint) +
                                   index->times.capacity() * sizeof(std::int64_t) +
                                   index->images.size() * kBytesPerImage;
  while (bytes_ > kIndexBudget && kept_.size() > 1) drop(std::prev(kept_.end()));
}

}  // namespace reelfeed
