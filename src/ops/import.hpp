// Converts a caller's RGB, of any type and strides, to the 16-bit planes that a pass reads.
#pragma once
#include "core/frame.hpp"
#include "ops/sample.hpp"

namespace reelfeed {

struct Import {
  Plane in;  ///< Red. The others follow at `channel_bytes`.
  std::ptrdiff_t channel_bytes;
  SampleType sample;
  Size size;
  std::uint16_t* out;  ///< Three planes without padding.
  bool on_device;
};

REELFEED_HD inline void import_pixel(const Import& job, SampleType sample, std::ptrdiff_t x,
                                     std::ptrdiff_t y) {
  const std::uint8_t* at = job.in.data + y * job.in.pitch_bytes + x * job.in.step_bytes;
  for (std::ptrdiff_t c = 0; c < 3; ++c, at += job.channel_bytes) {
    std::uint16_t* out = job.out + (c * job.size.height + y) * job.size.width + x;
    if (sample == SampleType::u8) {
      *out = *at * 257;
    } else {
      store_sample(SampleType::u16, reinterpret_cast<std::uint8_t*>(out),
                   65535 * load_sample(sample, at));
    }
  }
}

/// Whether a float is on another scale than 0 to 1. A model's overshoot is not.
constexpr bool is_off_scale(float value) { return value < -0.25F || value > 1.25F; }

inline void import_on_host(const Import job) {
  for (int y = 0; y < job.size.height; ++y) {
    for (int x = 0; x < job.size.width; ++x) import_pixel(job, job.sample, x, y);
  }
}

}  // namespace reelfeed
