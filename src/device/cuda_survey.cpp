#include "device/gpu_survey.hpp"

#include <fmt/core.h>

#include "decode/nvdec_caps.hpp"
#include "gpu/device.hpp"
#include "gpu/nvjpeg.hpp"
#include "gpu/nvml.hpp"
#include "ops/launch.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

void survey_gpus(SystemInfo& system) {
  const ComponentStatus nvdec = component("NVDEC", [] {
    gpu::cuvid();
    return "libnvcuvid is loaded";
  });
  system.components.push_back(component("CUDA", [&] {
    for (int i = 0; i < gpu::device_count(); ++i) {
      const gpu::DeviceFacts facts = gpu::device_facts(i);
      GpuInfo& gpu = system.gpus.emplace_back();
      gpu = {facts.name, fmt::format("{}.{}", facts.major, facts.minor), facts.memory_bytes, 0, {}};
      gpu::use_device(i);
      check_kernels_run();
      if (!nvdec.found) continue;
      gpu.decode_engines = nvdec_engines();
      gpu.codecs = nvdec_codecs();
    }
    return fmt::format("built with {}; the driver runs up to {}", gpu::runtime_cuda_version(),
                       gpu::driver_cuda_version());
  }));
  system.components.push_back(nvdec);
  system.components.push_back(component("nvJPEG", gpu::nvjpeg_version));
  system.components.push_back(
      component("NVML", [] { return "driver " + gpu::Monitor::driver_version(); }));
}

std::function<double()> decoder_load_reader(int ordinal) {
  try {
    const gpu::Monitor monitor(gpu::device_facts(ordinal).bus_id);
    return [monitor] { return monitor.decoder_utilisation().value_or(-1); };
  } catch (const DeviceError&) {
    return [] { return -1.0; };
  }
}

}  // namespace reelfeed
