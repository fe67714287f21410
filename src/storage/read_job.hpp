#pragma once
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <stop_token>

#include "reelfeed/tensor.hpp"

namespace reelfeed {

class SourceFile;

/// Stands for host memory where a GPU's ordinal is expected.
inline constexpr int kHost = Tensor::kHost;

/// One range that a caller wants, of at least one byte.
struct ReadJob {
  std::shared_ptr<SourceFile> file{};
  std::int64_t offset = 0;
  std::int64_t size = 0;
  std::uint8_t* out = nullptr;
  int gpu = kHost;  ///< Where `out` is.
  /// Called once, when nothing writes to `out` any more. It must not throw, nor wait for a read.
  std::function<void(std::exception_ptr)> done{};
  std::stop_token stop{};
  bool direct = false;  ///< Bypasses the page cache.

  // Kept by the queue.
  std::int64_t cut = 0;  ///< Bytes that were made into requests.
  int unfinished = 0;    ///< Requests.
  std::exception_ptr error{};
};

/// The part of a job that a drive is asked for at once.
struct ReadRequest {
  std::shared_ptr<ReadJob> job;
  std::int64_t offset = 0;  ///< In the file.
  std::int64_t size = 0;
  double started = 0;
  std::int64_t most_held_bytes = 0;  ///< The most that its queue holds, now or in the next trial.

  std::uint8_t* out() const { return job->out + (offset - job->offset); }
};

}  // namespace reelfeed
