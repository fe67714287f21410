#include "storage/page_cache.hpp"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <optional>

namespace reelfeed {
namespace {

std::optional<bool> ask_mincore(int fd, std::int64_t offset) {
  // For another user's file, mincore reports every page as resident.
  struct stat status {};
  const uid_t user = geteuid();
  if (user != 0 && (fstat(fd, &status) != 0 || status.st_uid != user)) return std::nullopt;
  void* page = mmap(nullptr, 1, PROT_READ, MAP_SHARED, fd, offset - offset % sysconf(_SC_PAGESIZE));
  if (page == MAP_FAILED) return std::nullopt;
  unsigned char state = 0;
  const bool resident = mincore(page, 1, &state) == 0 && (state & 1) != 0;
  munmap(page, 1);
  return resident;
}

}  // namespace

bool in_page_cache(int fd, std::int64_t offset) {
  if (const auto resident = ask_mincore(fd, offset)) return *resident;

  // This starts a read of a missing page, and succeeds if the drive is done before it looks again.
  unsigned char byte = 0;
  const iovec one{&byte, 1};
  if (preadv2(fd, &one, 1, offset, RWF_NOWAIT) >= 0) return true;
  // tmpfs, NFS and overlays refuse the flag.
  struct statfs system {};
  return errno != EAGAIN && fstatfs(fd, &system) == 0 && system.f_type == TMPFS_MAGIC;
}

}  // namespace reelfeed
