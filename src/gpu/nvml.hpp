#pragma once
#include <optional>
#include <string>

namespace reelfeed::gpu {

/// Reads a GPU's load through the driver's management library. It changes no setting.
class Monitor {
 public:
  /// Throws DeviceError if NVML is missing.
  explicit Monitor(const std::string& bus_id);

  /// The share of all decode engines in use over NVML's last sample period, from 0 to 1.
  std::optional<double> decoder_utilisation() const;
  /// The machine's, including those that CUDA_VISIBLE_DEVICES hides.
  static int gpu_count();
  static std::string driver_version();

 private:
  void* device_ = nullptr;
};

}  // namespace reelfeed::gpu
