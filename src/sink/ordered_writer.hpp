#pragma once
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "core/cancel_token.hpp"
#include "core/frame.hpp"
#include "core/trace.hpp"
#include "io/descriptor.hpp"

namespace reelfeed {

/// Writes pieces of one byte stream in order, as many threads hand them in out of order.
///
/// Memory is reserved in output order: a piece is taken only if it lies within `window_bytes` of
/// what has been written, or is the very next. So a stalled reader stops the producers, memory
/// stays bounded, and the producer of the oldest piece is never the one that waits.
class OrderedWriter {
 public:
  OrderedWriter(int fd, std::size_t window_bytes, const CancelToken& cancel);
  OrderedWriter(const OrderedWriter&) = delete;
  OrderedWriter& operator=(const OrderedWriter&) = delete;
  ~OrderedWriter();

  /// Copies the piece. Throws OutputError once writing has failed.
  void put(std::int64_t offset, Bytes piece);
  /// Says that a range will never come.
  void skip(std::int64_t offset, std::int64_t length);
  /// Waits up to `patience` until all that was handed in is written. Throws like put().
  bool drained(Clock::duration patience);
  /// The time spent writing, which is on a thread of its own.
  StageTimes times();

 private:
  struct Piece {
    std::vector<std::uint8_t> bytes;
    std::int64_t length;
  };

  void write_pieces();
  void write(Bytes bytes) const;

  Descriptor fd_;
  std::int64_t window_bytes_;
  const CancelToken& cancel_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::int64_t, Piece> pieces_;
  std::vector<std::vector<std::uint8_t>> spare_;
  std::int64_t written_ = 0;
  StageTimes times_{};
  std::exception_ptr failure_;
  std::atomic<bool> closing_{false};
  std::thread thread_;
};

}  // namespace reelfeed
