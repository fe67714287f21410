#include "gpu/nvjpeg.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <map>
#include <mutex>

#include "core/shared_library.hpp"
#include "gpu/device.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed::gpu {

/// Only the reelfeed command defines this. In any other program its address is null.
[[gnu::weak]] extern const bool kLinkedIntoCommand;

const Nvjpeg& nvjpeg() {
  static const Nvjpeg api = [] {
    // The plug-in makes nvJPEG start sooner by hiding the GPU's JPEG engines from it. Other code
    // in a host program may want those engines, so only the command loads the plug-in.
    if (&kLinkedIntoCommand != nullptr)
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
    // Without padding, each slightly larger file causes a reallocation, which stalls the device.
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
