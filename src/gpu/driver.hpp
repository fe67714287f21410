#pragma once
#include <cuda.h>
#include <dlfcn.h>

#include <atomic>

namespace reelfeed::gpu {

inline constexpr const char* kDriverLibrary = "libcuda.so.1";

inline bool driver_is_loaded() {
  static std::atomic<bool> loaded{false};  // Our handle is never closed, so it stays loaded.
  if (!loaded && dlopen(kDriverLibrary, RTLD_LAZY | RTLD_NOLOAD)) loaded = true;
  return loaded;
}

/// One of the driver's functions that the runtime does not wrap, or null if it has none such.
template <typename Function>
Function* driver_function(const char* name) {
  void* driver = dlopen(kDriverLibrary, RTLD_LAZY | RTLD_LOCAL);
  return driver ? reinterpret_cast<Function*>(dlsym(driver, name)) : nullptr;
}

}  // namespace reelfeed::gpu
