#include "gpu/nvjpeg.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <map>
#include <mutex>

#include "core/shared_library.hpp"
#include "gpu/device.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed::gpu {

const Nvjpeg& nvjpeg() {
  static const Nvjpeg api = [] {
    // See nvjpeg_plugin.cpp. Without it, nvJPEG only starts more slowly. Python does without, as
    // other packages there share this nvJPEG and may want the JPEG engines.
    dlopen(plugin_path("nvjpeg").c_str(), RTLD_NOW | RTLD_DEEPBIND);
    const std::string name = fmt::format("libnvjpeg.so.{}", NVJPEG_VER_MAJOR);
    const SharedLibrary library({name, REELFEED_NVJPEG_DIR "/" + name},
                                "install reelfeed with its dependencies (in a checkout, run "
                                "scripts/setup), or put its folder in LD_LIBRARY_PATH");
#define REELFEED_LOAD(name) library.get<decltype(::name)>(#name),
    return Nvjpeg{REELFEED_NVJPEG_FUNCTIONS(REELFEED_LOAD)};
#undef REELFEED_LOAD
  }();
  return api;
}

std::string nvjpeg_version() {
  const auto property = [](libraryPropertyType which) {
    int value = 0;
    nvjpeg().nvjpegGetProperty(which, &value);
    return value;
  };
  return fmt::format("{}.{}.{}", property(MAJOR_VERSION), property(MINOR_VERSION),
                     property(PATCH_LEVEL));
}

nvjpegHandle_t nvjpeg_handle() {
  static std::mutex mutex;
  static auto& handles = *new std::map<int, nvjpegHandle_t>;  // They end with the process.
  const std::lock_guard lock(mutex);
  nvjpegHandle_t& handle = handles[current_device()];
  if (!handle) {
    check(nvjpeg().nvjpegCreateEx(NVJPEG_BACKEND_DEFAULT, nullptr, nullptr,
                                  NVJPEG_FLAGS_BITSTREAM_STRICT, &handle),
          "starting");
    // Or a decoder frees and allocates, which stalls the device, for each slightly larger file.
    check(nvjpeg().nvjpegSetDeviceMemoryPadding(1 << 20, handle), "starting");
  }
  return handle;
}

void check(nvjpegStatus_t status, const char* doing) {
  if (status == NVJPEG_STATUS_SUCCESS) return;
  throw DeviceError(fmt::format("nvJPEG failed while {}: {}", doing,
                                status == NVJPEG_STATUS_ALLOCATOR_FAILURE
                                    ? "out of memory"
                                    : fmt::format("error {}", static_cast<int>(status))));
}

}  // namespace reelfeed::gpu
