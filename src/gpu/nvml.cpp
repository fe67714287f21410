#include "gpu/nvml.hpp"

#include <array>

#include "core/shared_library.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed::gpu {
namespace {

// The few functions used are declared here, so NVML's header is not needed. They return 0 on
// success.
const SharedLibrary& nvml() {
  static const SharedLibrary library = [] {
    SharedLibrary loaded({"libnvidia-ml.so.1"},
                         "it comes with the driver; in a container, add 'utility' to "
                         "NVIDIA_DRIVER_CAPABILITIES");
    if (loaded.get<int()>("nvmlInit_v2")() != 0) throw DeviceError("NVML does not start");
    return loaded;
  }();
  return library;
}

}  // namespace

Monitor::Monitor(const std::string& bus_id) {
  const auto find = nvml().get<int(const char*, void**)>("nvmlDeviceGetHandleByPciBusId_v2");
  if (find(bus_id.c_str(), &device_) != 0) throw DeviceError("NVML has no GPU at " + bus_id);
}

std::optional<double> Monitor::decoder_utilisation() const {
  unsigned percent = 0;
  unsigned period = 0;
  const auto read = nvml().get<int(void*, unsigned*, unsigned*)>("nvmlDeviceGetDecoderUtilization");
  if (read(device_, &percent, &period) != 0) return std::nullopt;
  return percent / 100.0;
}

int Monitor::gpu_count() {
  unsigned count = 0;
  nvml().get<int(unsigned*)>("nvmlDeviceGetCount_v2")(&count);
  return static_cast<int>(count);
}

std::string Monitor::driver_version() {
  std::array<char, 96> text{};
  nvml().get<int(char*, unsigned)>("nvmlSystemGetDriverVersion")(text.data(), text.size());
  return text.data();
}

}  // namespace reelfeed::gpu
