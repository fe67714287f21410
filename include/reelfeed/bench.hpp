// The harness behind `reelfeed bench kernels`, for kernels of your own. Link reelfeed::bench.
#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "reelfeed/error.hpp"

struct CUstream_st;  // Declared here so that users need no CUDA headers.

namespace reelfeed::bench {

/// A measurement ends as soon as one of these limits is reached.
struct StoppingRule {
  double precision = 0.005;  ///< The confidence interval is within this fraction of the median.
  double seconds = 1;
  std::int64_t samples = 10'000;
};

/// What one call of a kernel does. The first five fields identify its row in the table.
struct Work {
  std::string op{};
  std::string size{};
  std::string type{};
  std::int64_t batch = 1;
  std::string block{};
  double elements = 0;
  double bytes = 0;  ///< Each byte read and each byte written, once.
};

/// Measures kernels into one table; docs/metrics.md explains its columns. One thread at a time.
class KernelBenchmark {
 public:
  /// `device` is "auto", "cpu", "cuda" or "cuda:N"; a GPU becomes this thread's current one.
  /// Throws UsageError or DeviceError.
  explicit KernelBenchmark(const std::string& device = "auto", const StoppingRule& rule = {});
  KernelBenchmark(const KernelBenchmark&) = delete;
  KernelBenchmark& operator=(const KernelBenchmark&) = delete;
  ~KernelBenchmark();

  /// On a GPU, `launch` queues its work on the stream and must not wait for it. On the CPU the
  /// stream is null, and it does the work.
  void measure(const Work& work, const std::function<void(CUstream_st*)>& launch);

  std::string to_text() const;
  /// Writes JSON, which `reelfeed bench compare` takes.
  void save(const std::string& file) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reelfeed::bench
