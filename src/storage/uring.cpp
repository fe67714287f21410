#include "storage/uring.hpp"

#include "reelfeed/error.hpp"

#if REELFEED_URING
#include <liburing.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <thread>

#include "storage/drive_queue.hpp"

namespace reelfeed {
namespace {

[[noreturn]] void refuse_uring(int error) {
  throw Error("io_uring is not available: " + std::generic_category().message(error));
}

}  // namespace

Uring::Uring() : wake_fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_fd_) refuse_uring(errno);
  auto ring = std::make_unique<io_uring>();
  // Some kernels count the ring itself as locked memory.
  int entries = 2 * kMostDepth;
  while (const int result = io_uring_queue_init(entries, ring.get(), 0)) {
    entries /= 2;
    if (result != -ENOMEM || entries < 16) refuse_uring(-result);
  }
  capacity_ = entries - 1;  // One entry polls the eventfd of wake().
  ring_.reset(ring.release(), [](io_uring* old) {
    io_uring_queue_exit(old);
    delete old;
  });
  wake();
  wait();  // A seccomp filter may allow making a ring, and forbid using it.
}

void Uring::read(int fd, const iovec& into, std::int64_t offset, void* tag) {
  io_uring_sqe* entry = io_uring_get_sqe(ring_.get());
  io_uring_prep_readv(entry, fd, &into, 1, offset);
  io_uring_sqe_set_data(entry, tag);
}

void Uring::submit() { enter(0); }

std::vector<Uring::Answer> Uring::wait() {
  if (!std::exchange(listening_, true)) {
    io_uring_sqe* entry = io_uring_get_sqe(ring_.get());
    io_uring_prep_poll_add(entry, wake_fd_.get(), POLLIN);
    io_uring_sqe_set_data(entry, nullptr);
  }
  enter(1);
  std::vector<Answer> answers;
  for (io_uring_cqe* entry = nullptr; io_uring_peek_cqe(ring_.get(), &entry) == 0;) {
    if (void* tag = io_uring_cqe_get_data(entry)) {
      answers.push_back({tag, entry->res});
    } else {
      eventfd_t rings = 0;
      eventfd_read(wake_fd_.get(), &rings);
      listening_ = false;
    }
    io_uring_cqe_seen(ring_.get(), entry);
  }
  return answers;
}

void Uring::wake() const { eventfd_write(wake_fd_.get(), 1); }

void Uring::enter(unsigned answers) {
  // What the kernel did not take stays queued for the next call.
  const int error = -io_uring_submit_and_wait(ring_.get(), answers);
  if (error == EAGAIN || error == EBUSY || error == ENOMEM) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  } else if (error > 0 && error != EINTR) {
    refuse_uring(error);
  }
}

Uring::~Uring() = default;

}  // namespace reelfeed

#else

namespace reelfeed {

// The constructor always throws, so the rest is never called.
Uring::Uring() { throw Error("io_uring is not available: this build has no liburing"); }
Uring::~Uring() = default;
void Uring::read(int /*fd*/, const iovec& /*into*/, std::int64_t /*offset*/, void* /*tag*/) {}
void Uring::submit() {}
std::vector<Uring::Answer> Uring::wait() { return {}; }
void Uring::wake() const {}

}  // namespace reelfeed
#endif
