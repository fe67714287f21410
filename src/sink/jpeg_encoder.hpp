#pragma once
#include <memory>

#include "core/frame.hpp"
#include "media/turbojpeg.hpp"

namespace reelfeed {

/// Baseline JPEG with libjpeg-turbo.
class JpegEncoder {
 public:
  /// Takes a host frame of YUV 4:2:0 in JFIF's colour, padded to an even size. The result is valid
  /// until the next call.
  Bytes encode(const Frame& frame, int quality);

 private:
  TurboJpeg encoder_ = own_turbojpeg(tjInitCompress());
  std::unique_ptr<std::uint8_t, void (*)(std::uint8_t*)> buffer_{nullptr, tjFree};
  std::size_t capacity_ = 0;
};

}  // namespace reelfeed
