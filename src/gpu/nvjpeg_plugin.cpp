// A plug-in through which the reelfeed command loads nvJPEG, so that nvJPEG starts at once.
// The library never loads it into a host program.
//
// Where it finds the driver's video library, nvJPEG spends 40 ms on each JPEG engine of the card
// when a handle is made, 0.28 s on an H100, whichever back end is asked for. reelfeed does not use
// those engines. Without the library, as in a container that has no video capability, nvJPEG goes
// on with its CUDA back ends. This plug-in links against nvJPEG and is loaded with RTLD_DEEPBIND,
// so nvJPEG, and nothing else in the process, calls the dlopen below.
#include <dlfcn.h>

#include <string_view>

extern "C" void* dlopen(const char* file, int mode) noexcept {
  if (file && std::string_view(file).starts_with("libnvcuvid")) return nullptr;
  static auto* const next = reinterpret_cast<decltype(dlopen)*>(dlsym(RTLD_NEXT, "dlopen"));
  return next(file, mode);
}
