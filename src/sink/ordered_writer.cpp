#include "sink/ordered_writer.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>

#include <csignal>

namespace reelfeed {
namespace {

/// A pipe is opened anew, so that making it non-blocking does not affect other writers to it.
Descriptor interruptible(int fd) {
  struct stat status {};
  if (fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode)) {
    Descriptor own(
        open(fmt::format("/proc/self/fd/{}", fd).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    fcntl(fd, F_SETPIPE_SZ, 1 << 20);
    if (own) return own;
  }
  return Descriptor(fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

}  // namespace

OrderedWriter::OrderedWriter(int fd, std::size_t window_bytes, const CancelToken& cancel)
    : fd_(interruptible(fd)),
      window_bytes_(static_cast<std::int64_t>(window_bytes)),
      cancel_(cancel),
      thread_([this] { write_pieces(); }) {}

OrderedWriter::~OrderedWriter() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void OrderedWriter::put(std::int64_t offset, Bytes piece) {
  const StageScope scope(Stage::write);
  std::unique_lock lock(mutex_);
  cancel_.wait(changed_, lock, [&] {
    return failure_ || offset == written_ || offset + std::ssize(piece) <= written_ + window_bytes_;
  });
  if (failure_) std::rethrow_exception(failure_);
  std::vector<std::uint8_t> bytes;
  if (!spare_.empty()) {
    bytes = std::move(spare_.back());
    spare_.pop_back();
  }
  lock.unlock();
  bytes.assign(piece.begin(), piece.end());
  lock.lock();
  pieces_[offset] = {std::move(bytes), std::ssize(piece)};
  changed_.notify_all();
}

void OrderedWriter::skip(std::int64_t offset, std::int64_t length) {
  const std::lock_guard lock(mutex_);
  if (length > 0) pieces_[offset] = {{}, length};
  changed_.notify_all();
}

bool OrderedWriter::drained(Clock::duration patience) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience, [&] { return failure_ || pieces_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
  return pieces_.empty();
}

StageTimes OrderedWriter::times() {
  const std::lock_guard lock(mutex_);
  return times_;
}

void OrderedWriter::write_pieces() {
  // A reader that goes away is then an error like any other, not the end of the process.
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [&] { return closing_ || pieces_.contains(written_); });
    if (closing_) return;
    const auto next = pieces_.find(written_);
    lock.unlock();
    std::exception_ptr failure;
    try {
      write(next->second.bytes);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    written_ += next->second.length;
    if (!next->second.bytes.empty()) spare_.push_back(std::move(next->second.bytes));
    pieces_.erase(next);
    add(times_, take_stage_times());
    changed_.notify_all();
  }
}

void OrderedWriter::write(Bytes bytes) const {
  const StageScope scope(Stage::write);
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd_.get(), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes = bytes.subspan(count);
    } else if (errno == EAGAIN || errno == EINTR) {
      pollfd waiting{fd_.get(), POLLOUT, 0};
      if (poll(&waiting, 1, 100) == 0 && closing_) throw Cancelled();
    } else {
      throw OutputError("standard output", "cannot be written: " + errno_text());
    }
  }
}

}  // namespace reelfeed
