#include "remote/disk_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <new>
#include <tuple>
extern "C" {
#include <libavutil/mem.h>
#include <libavutil/murmur3.h>
}

#include "core/digest.hpp"
#include "core/per_process.hpp"
#include "core/random.hpp"
#include "core/trace.hpp"
#include "io/staged_file.hpp"
#include "reelfeed/error.hpp"
#include "remote/settings.hpp"

namespace reelfeed {
namespace {

struct CacheSlot {
  DiskCache::Key key{};  ///< Zero in a free slot.
  DiskCache::Key checksum{};
};

constexpr std::int64_t kSlotsInSet = 16;
using CacheSet = std::array<CacheSlot, kSlotsInSet>;
constexpr std::int64_t kSetHeaderBytes = 4096;
constexpr std::int64_t kSetBytes = kSetHeaderBytes + kSlotsInSet * DiskCache::kBlockBytes;

DiskCache::Key checksum_of(const DiskCache::Key& key, std::span<const std::uint8_t> bytes) {
  const std::unique_ptr<AVMurMur3, decltype(&av_free)> hash(av_murmur3_alloc(), av_free);
  if (!hash) throw std::bad_alloc();
  DiskCache::Key checksum{};
  av_murmur3_init_seeded(hash.get(), key[0] ^ key[1]);
  av_murmur3_update(hash.get(), bytes.data(), bytes.size());
  av_murmur3_final(hash.get(), reinterpret_cast<std::uint8_t*>(checksum.data()));
  return checksum;
}

CacheSet read_set(const Descriptor& file, std::int64_t start) {
  CacheSet set;
  return pread(file.get(), set.data(), sizeof set, start) == sizeof set ? set : CacheSet();
}

std::int64_t block_start(std::int64_t set_start, std::int64_t slot) {
  return set_start + kSetHeaderBytes + slot * DiskCache::kBlockBytes;
}

}  // namespace

std::shared_ptr<const DiskCache> DiskCache::current() {
  struct Opened {
    std::mutex mutex;
    std::pair<std::string, std::int64_t> settings;
    std::shared_ptr<const DiskCache> cache;
  };
  const std::string folder = disk_cache_folder();
  if (folder.empty()) return nullptr;
  const std::pair settings(folder, disk_cache_bytes());
  auto& opened = per_process<Opened>();
  const std::lock_guard lock(opened.mutex);
  if (settings != opened.settings) {
    opened.cache = std::make_shared<const DiskCache>(folder, settings.second);
    opened.settings = settings;
  }
  return opened.cache;
}

DiskCache::DiskCache(const std::filesystem::path& folder, std::int64_t most_bytes)
    : sets_(std::max<std::int64_t>(most_bytes / kSetBytes, 1)) {
  make_folder(folder);
  // Each user has a file, as it holds what that user's credentials gave access to.
  const auto name = folder / fmt::format("reelfeed-blocks-1.{}", geteuid());
  file_ = Descriptor(open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  struct stat status {};
  if (!file_ || fstat(file_.get(), &status) != 0) throw OutputError(name, errno_text());
  if (status.st_uid != geteuid()) throw OutputError(name, "belongs to another user");
  if (status.st_size != sets_ * kSetBytes && ftruncate(file_.get(), sets_ * kSetBytes) != 0) {
    throw OutputError(name, errno_text());
  }
}

DiskCache::Key DiskCache::key_of(const std::string& object, std::int64_t block) {
  return strong_hash(fmt::format("{} {}", block, object));
}

std::int64_t DiskCache::set_start(const Key& key) const {
  return static_cast<std::int64_t>(key[0] % sets_) * kSetBytes;
}

bool DiskCache::get(const Key& key, std::span<std::uint8_t> out) const {
  const std::int64_t start = set_start(key);
  const CacheSet set = read_set(file_, start);
  const auto* slot = std::ranges::find(set, key, &CacheSlot::key);
  return slot != set.end() &&
         pread(file_.get(), out.data(), out.size(), block_start(start, slot - set.begin())) ==
             std::ssize(out) &&
         checksum_of(key, out) == slot->checksum;
}

void DiskCache::put(const Key& key, std::span<const std::uint8_t> bytes) const {
  const CacheSlot entry{key, checksum_of(key, bytes)};
  const std::int64_t start = set_start(key);
  std::unique_lock lock(choosing_);
  const CacheSet set = read_set(file_, start);
  std::int64_t slot = std::ranges::find(set, key, &CacheSlot::key) - set.begin();
  // Each block looks for a free slot from a place of its own, so processes seldom collide.
  for (std::int64_t i = 0; i < kSlotsInSet && slot == kSlotsInSet; ++i) {
    const auto place = static_cast<std::int64_t>((key[1] + i) % kSlotsInSet);
    if (set[place].key == Key{}) slot = place;
  }
  // Epochs visit every block before they repeat one, so the least recently used would be the
  // worst one to drop.
  if (slot == kSlotsInSet) {
    slot =
        Random{key[1], static_cast<std::uint64_t>(Clock::now().time_since_epoch().count())}.below(
            kSlotsInSet);
  }
  const auto entry_start = start + slot * static_cast<std::int64_t>(sizeof entry);
  if (pwrite(file_.get(), &entry, sizeof entry, entry_start) == sizeof entry) {
    lock.unlock();
    std::ignore = pwrite(file_.get(), bytes.data(), bytes.size(), block_start(start, slot));
  }
}

}  // namespace reelfeed
