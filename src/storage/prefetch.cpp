#include "storage/prefetch.hpp"

#include <fcntl.h>

#include <algorithm>
#include <numeric>

#include "io/remote.hpp"
#include "io/url.hpp"
#include "reelfeed/error.hpp"
#include "storage/page_cache.hpp"
#include "storage/read_service.hpp"

namespace reelfeed {
namespace {

constexpr std::int64_t kStretchBytes = 512 << 10;
constexpr std::int64_t kAheadBytes = 4 << 20;
constexpr std::size_t kAheadStretches = 32;
constexpr std::size_t kAheadFiles = 8;
/// Interleaved audio is cheaper to read than to skip.
constexpr std::int64_t kWidestGapBytes = 32 << 10;

/// The job owns its buffer, so nobody has to wait for bytes that are not wanted after all.
std::shared_future<std::shared_ptr<std::uint8_t>> fetch_cold(std::shared_ptr<SourceFile> file,
                                                             std::int64_t offset,
                                                             std::int64_t size) {
  const std::shared_ptr<std::uint8_t> bytes(new std::uint8_t[size],
                                            std::default_delete<std::uint8_t[]>());
  const auto promise = std::make_shared<std::promise<std::shared_ptr<std::uint8_t>>>();
  auto future = promise->get_future().share();
  ReadService::shared().submit_cold(
      {std::move(file), offset, size, bytes.get(), kHost, [=](const std::exception_ptr& error) {
         error ? promise->set_exception(error) : promise->set_value(bytes);
       }});
  return future;
}

}  // namespace

PacketPrefetch::PacketPrefetch(std::unique_ptr<const ByteSource> file,
                               std::span<const Packet> packets)
    : file_(std::move(file)), packets_(packets) {
  // Without this, the kernel's readahead would go far past the last packet.
  if (file_->fd() >= 0) posix_fadvise(file_->fd(), 0, 0, POSIX_FADV_RANDOM);
}

void PacketPrefetch::read(std::size_t index, std::span<std::uint8_t> out) {
  const Packet& packet = packets_[index];
  if (file_->is_remote()) window_.advance(*file_, packets_, index);
  if (file_->fd() < 0) return file_->read(packet.position, out);

  for (; !stretches_.empty() && stretches_.front().end <= index; stretches_.pop_front()) {
    planned_bytes_ -= stretches_.front().size;
  }
  planned_ = std::max(planned_, index);
  while (stretches_.empty() ||
         (source_ && planned_ < packets_.size() && planned_bytes_ < kAheadBytes &&
          stretches_.size() < kAheadStretches)) {
    plan_stretch();
  }

  Stretch& stretch = stretches_.front();
  if (stretch.bytes.valid()) {
    try {
      std::copy_n(stretch.bytes.get().get() + (packet.position - stretch.position), out.size(),
                  out.begin());
      return file_->check_unchanged();
    } catch (const InputError&) {
      stretch.bytes = {};  // The packets before the fault are still good.
    }
  }
  file_->read(packet.position, out);
}

void PacketPrefetch::plan_stretch() {
  const auto is_inside = [&](const Packet& packet) {
    return packet.position >= 0 && packet.size > 0 &&
           packet.position <= file_->size() - packet.size;
  };
  const std::size_t first = planned_;
  Stretch stretch{first + 1, packets_[first].position, packets_[first].size};
  const bool readable = is_inside(packets_[first]);
  for (; readable && stretch.end < packets_.size() && stretch.size < kStretchBytes; ++stretch.end) {
    const Packet& next = packets_[stretch.end];
    if (!is_inside(next)) break;
    const std::int64_t gap = next.position - (stretch.position + stretch.size);
    if (gap < 0 || gap > kWidestGapBytes) break;
    stretch.size += gap + next.size;
  }
  // The first packet says little: indexing has read the head of each key frame.
  const std::size_t middle = std::midpoint(first, stretch.end - 1);
  if (readable && !(cached(stretch.end - 1) && (middle == first || cached(middle)))) {
    if (!source_) source_ = std::make_shared<SourceFile>(*file_);
    stretch.bytes = fetch_cold(source_, stretch.position, stretch.size);
  }
  planned_ = stretch.end;
  planned_bytes_ += stretch.size;
  stretches_.push_back(std::move(stretch));
}

bool PacketPrefetch::cached(std::size_t index) const {
  const Packet& packet = packets_[index];
  return in_page_cache(file_->fd(), file_->extent().offset + packet.position + packet.size / 2);
}

bool FilePrefetch::take(std::size_t index, std::vector<std::uint8_t>& out) {
  while (!pending_.empty() && pending_.front().index < index) pending_.pop_front();
  if (pending_.empty()) pending_.push_back(fetch(index));
  const PendingFile file = pending_.front();
  if (!file.bytes.valid() && !file.remote) return false;

  std::int64_t bytes = 0;
  for (const PendingFile& other : pending_) bytes += other.size;
  while (pending_.size() < kAheadFiles && bytes - file.size < kAheadBytes &&
         pending_.back().index + 1 < files_.size()) {
    bytes += pending_.emplace_back(fetch(pending_.back().index + 1)).size;
  }
  if (file.remote) return false;  // The caller's read finds the bytes.
  try {
    out.assign(file.bytes.get().get(), file.bytes.get().get() + file.size);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

FilePrefetch::PendingFile FilePrefetch::fetch_remote(std::size_t index) const {
  // The size is not known yet, and most images fit in this.
  const Region start{0, kAheadBytes / kAheadFiles};
  return {.index = index, .remote = fetch_ahead(files_[index], {}, {&start, 1})};
}

FilePrefetch::PendingFile FilePrefetch::fetch(std::size_t index) const try {
  if (!extent_.archive.empty()) return {index};  // A member is a sequence of one.
  if (is_url(files_[index])) return fetch_remote(index);
  const auto file = open_source(files_[index], extent_, OnChange::ignore);
  const std::int64_t size = file->size();
  if (size > 4 * kAheadBytes || in_page_cache(file->fd(), size - 1)) return {index};
  return {index, size, fetch_cold(std::make_shared<SourceFile>(*file), 0, size)};
} catch (const InputError&) {
  return {index};
}

}  // namespace reelfeed
