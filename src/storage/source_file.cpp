#include "storage/source_file.hpp"

#include <fcntl.h>

#include <atomic>
#include <random>

#include "core/trace.hpp"
#include "io/byte_source.hpp"
#include "reelfeed/error.hpp"
#include "storage/page_cache.hpp"

namespace reelfeed {
namespace {

constexpr int kMostWaitingOpen = 64;
std::atomic<int> files_waiting_open{0};

/// Some kernels' io_uring takes O_NONBLOCK to mean that a read may fail rather than wait.
void allow_waiting(const Descriptor& fd) { fcntl(fd.get(), F_SETFL, 0); }

}  // namespace

SourceFile::SourceFile(std::filesystem::path name) : name_(std::move(name)) {
  cached_fd_ = open_regular_file(name_, name_, status_);
  allow_waiting(cached_fd_);
  size_ = status_.st_size;
  std::error_code ignored;
  path_ = std::filesystem::absolute(name_, ignored);
}

SourceFile::SourceFile(const ByteSource& file)
    : name_(file.path()),
      size_(file.size()),
      base_(file.extent().offset),
      cached_fd_(fcntl(file.fd(), F_DUPFD_CLOEXEC, 0)),
      direct_forbidden_(true) {
  if (!cached_fd_ || fstat(cached_fd_.get(), &status_) != 0) throw InputError(name_, errno_text());
  allow_waiting(cached_fd_);
}

SourceFile::~SourceFile() {
  if (waits_open_) --files_waiting_open;
}

bool SourceFile::seems_cached(std::int64_t offset, std::int64_t size) const {
  // A probe that misses may load its page, so the next time must look at others.
  const int probes = size > 4096 ? 4 : 1;
  std::minstd_rand random(Clock::now().time_since_epoch().count());
  std::uniform_int_distribution<std::int64_t> within(0, (size - 1) / probes);
  for (int i = probes - 1; i >= 0; --i) {
    const std::int64_t place = i * within.max() + within(random);
    if (!in_page_cache(cached_fd_.get(), base_ + offset + place)) return false;
  }
  return true;
}

void SourceFile::start_waiting() {
  waits_open_ = ++files_waiting_open <= kMostWaitingOpen;
  if (waits_open_) return;
  --files_waiting_open;
  cached_fd_ = Descriptor();
}

SourceFile::Handle SourceFile::handle(bool direct) {
  const std::lock_guard lock(mutex_);
  if (direct && !direct_forbidden_ && !direct_fd_) open_direct();
  if (direct && !direct_forbidden_) return direct_;
  if (!cached_fd_) cached_fd_ = reopen(0);
  return {cached_fd_.get()};
}

void SourceFile::forbid_direct() {
  const std::lock_guard lock(mutex_);
  direct_forbidden_ = true;
}

const GpuFile& SourceFile::gpu_file() {
  const int fd = handle(true).fd;
  const std::lock_guard lock(mutex_);
  if (!gpu_file_) gpu_file_ = open_gpu_file(fd);
  return *gpu_file_;
}

Descriptor SourceFile::reopen(int flags) const {
  struct stat status {};
  Descriptor fd = open_regular_file(path_, name_, status);
  if (status.st_dev != device() || status.st_ino != inode()) {
    throw InputError(name_, "the file was replaced before it could be read");
  }
  if (fcntl(fd.get(), F_SETFL, flags) != 0) throw InputError(name_, errno_text());
  return fd;
}

void SourceFile::open_direct() {
  try {
    direct_fd_ = reopen(O_DIRECT);
  } catch (const InputError&) {
    direct_forbidden_ = true;  // If the file itself is at fault, the buffered handle reports it.
    return;
  }
  direct_ = {direct_fd_.get(), 4096, 4096};
#ifdef STATX_DIOALIGN
  struct statx stated {};
  if (statx(direct_fd_.get(), "", AT_EMPTY_PATH, STATX_DIOALIGN, &stated) == 0 &&
      (stated.stx_mask & STATX_DIOALIGN) != 0) {
    direct_.alignment = stated.stx_dio_offset_align;
    direct_.memory_alignment = stated.stx_dio_mem_align;
    direct_forbidden_ = direct_.alignment == 0 || direct_.memory_alignment == 0;
  }
#endif
}

}  // namespace reelfeed
