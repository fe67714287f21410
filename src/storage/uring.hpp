#pragma once
#include <sys/uio.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "io/descriptor.hpp"

struct io_uring;

namespace reelfeed {

/// An io_uring for reads. It registers no buffers, so it needs next to no locked memory. All but
/// `wake` is for one thread.
class Uring {
 public:
  struct Answer {
    void* tag;
    std::int64_t result;  ///< Bytes read, or a negative errno.
  };

  /// Throws Error, with the reason, if this build or this process cannot use io_uring.
  Uring();
  Uring(const Uring&) = delete;
  Uring& operator=(const Uring&) = delete;
  ~Uring();

  /// How many reads may be under way. It is small where little memory may be locked.
  int capacity() const { return capacity_; }

  /// Queues a read. `into` must last until it completes.
  void read(int fd, const iovec& into, std::int64_t offset, void* tag);
  /// Starts the queued reads.
  void submit();
  /// Starts them too, and sleeps until some have completed or `wake` was called.
  std::vector<Answer> wait();
  void wake() const;

 private:
  void enter(unsigned answers);

  std::shared_ptr<io_uring> ring_;
  int capacity_ = 0;
  Descriptor wake_fd_;
  bool listening_ = false;
};

}  // namespace reelfeed
