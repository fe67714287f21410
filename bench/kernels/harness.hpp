#pragma once
#include <map>

#include "bench/kernels/device.hpp"
#include "bench/results/table.hpp"

namespace reelfeed::bench {

/// Turns measurements on one device into the rows of a table.
class KernelHarness {
 public:
  /// Throws UsageError or DeviceError.
  KernelHarness(const std::string& device, const StoppingRule& rule);
  KernelHarness(std::unique_ptr<KernelDevice> device, const StoppingRule& rule);

  KernelDevice& device() const { return *device_; }
  void measure(const Work& work, const std::function<void()>& launch);
  const Table& table() const { return table_; }

 private:
  /// The time of a copy that reads and writes this many bytes in all.
  double copy_seconds(double bytes);

  StoppingRule rule_;
  std::unique_ptr<KernelDevice> device_;
  Table table_;
  std::map<double, double> copies_;
};

}  // namespace reelfeed::bench
