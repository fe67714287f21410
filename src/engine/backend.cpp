#include "engine/backend.hpp"

namespace reelfeed {

std::unique_ptr<Backend> open_backend(const Settings& settings, const Allotment& allotment) {
  if (settings.device == DeviceChoice::cpu) return open_cpu_backend("--device cpu was given");
  try {
    return open_cuda_backend(settings, allotment);
  } catch (const DeviceError& error) {
    if (settings.device == DeviceChoice::cuda) throw;
    return open_cpu_backend(error.what());
  }
}

}  // namespace reelfeed
