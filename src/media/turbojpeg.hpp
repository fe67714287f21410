#pragma once
#include <turbojpeg.h>

#include <memory>
#include <new>

namespace reelfeed {

struct DestroyTurboJpeg {
  void operator()(void* handle) const { tjDestroy(handle); }
};
using TurboJpeg = std::unique_ptr<void, DestroyTurboJpeg>;

inline TurboJpeg own_turbojpeg(tjhandle handle) {
  if (!handle) throw std::bad_alloc();
  return TurboJpeg(handle);
}

}  // namespace reelfeed
