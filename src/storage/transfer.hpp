#pragma once
#include <sys/uio.h>

#include <optional>

#include "storage/forks.hpp"
#include "storage/read_job.hpp"
#include "storage/source_file.hpp"
#include "storage/staging_ring.hpp"

namespace reelfeed {

/// The system calls for one request, whoever makes them: it widens the request as direct I/O
/// demands, and goes on after short reads and interruptions.
class Transfer {
 public:
  explicit Transfer(ReadRequest request) : request_(std::move(request)) {}

  /// Opens the file, and takes a buffer from `ring` if the destination will not do. Throws Error.
  void start(StagingRing& ring);
  /// For a reader that writes to GPU memory itself.
  void start_in_place();

  /// The read to make next, until it is over.
  int fd() const { return handle_.fd; }
  std::int64_t offset() const { return from_ + got_; }
  const iovec& into() const { return into_; }
  /// Takes the result of that read: a count, or a negative errno.
  void advance(std::int64_t result);
  void fail(std::exception_ptr error) { error_ = std::move(error); }

  bool over() const { return error_ || got_ >= needed_; }
  const std::exception_ptr& error() const { return error_; }
  const ReadRequest& request() const { return request_; }
  bool direct() const { return handle_.alignment > 0; }
  /// The bytes wanted, if they still have to be copied to the destination.
  std::span<const std::uint8_t> staged() const;
  void release_buffer() { lease_.reset(); }

 private:
  void aim();
  void take_result(std::int64_t result);

  ReadRequest request_;
  SourceFile::Handle handle_;
  std::optional<StagingRing::SlotLease> lease_;
  std::uint8_t* buffer_ = nullptr;
  std::int64_t from_ = 0;    ///< Where in the file the buffer starts.
  std::int64_t length_ = 0;  ///< Of the buffer. It may reach past the end of the file.
  std::int64_t needed_ = request_.size;
  std::int64_t got_ = 0;
  iovec into_{};
  ForkWatch watch_;
  std::exception_ptr error_;
};

}  // namespace reelfeed
