// The operations that depend on a whole frame: from its histograms to the Levels that a pass
// applies. It compiles for the host and for the device.
#pragma once
#include <cstdint>

#include "core/frame.hpp"
#include "ops/pixel_math.hpp"

// std::array has no device members.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace reelfeed {

/// What is to be made of a pass's source, which is RGB of 16 bits, before the pass runs.
struct Measurement {
  enum class Kind : int { none, contrast, autocontrast, equalize };

  Kind kind;
  float factor;  ///< Of the contrast.
};

struct Histograms {
  unsigned counts[3][kLevels];
};

/// The nearest level of 8 bits.
REELFEED_HD inline unsigned level_of(std::uint16_t sample) { return (sample + 128U) / 257U; }

/// Calls `count(channel, level)` for the three samples of a pixel.
template <typename Count>
REELFEED_HD void count_pixel(const Plane* planes, int x, int y, Count count) {
  for (int c = 0; c < 3; ++c) {
    const std::uint8_t* row = planes[c].data + y * planes[c].pitch_bytes;
    count(c, level_of(reinterpret_cast<const std::uint16_t*>(row)[x]));
  }
}

/// `sums` are those of each channel's levels.
REELFEED_HD inline void contrast_levels(const std::uint64_t* sums, std::int64_t pixels,
                                        float factor, int channel, Levels& out) {
  const auto grey = static_cast<float>(299 * sums[0] + 587 * sums[1] + 114 * sums[2]);
  out.gain[channel] = factor;
  out.offset[channel] = (1 - factor) * (grey / static_cast<float>(1000 * pixels));
}

/// Sets one channel of `out`.
REELFEED_HD inline void derive_levels(const Histograms& histograms, std::int64_t pixels,
                                      Measurement measurement, int channel, Levels& out) {
  if (measurement.kind == Measurement::Kind::contrast) {
    std::uint64_t sums[3] = {};
    for (unsigned i = 0; i < kLevels; ++i) {
      for (int c = 0; c < 3; ++c) sums[c] += std::uint64_t{i} * histograms.counts[c][i];
    }
    return contrast_levels(sums, pixels, measurement.factor, channel, out);
  }
  const unsigned* counts = histograms.counts[channel];
  int lowest = 0;
  int highest = kLevels - 1;
  while (lowest < highest && counts[lowest] == 0) ++lowest;
  while (lowest < highest && counts[highest] == 0) --highest;
  if (measurement.kind == Measurement::Kind::autocontrast) {
    const float gain = lowest < highest ? 255.0F / static_cast<float>(highest - lowest) : 1;
    out.gain[channel] = gain;
    out.offset[channel] = lowest < highest ? -gain * static_cast<float>(lowest) : 0;
    return;
  }
  // As in Pillow, the pixels below the highest level are shared out evenly among 255 steps.
  const unsigned step = (static_cast<unsigned>(pixels) - counts[highest]) / 255;
  unsigned below = step / 2;
  for (unsigned i = 0; i < kLevels; below += counts[i++]) {
    out.table[channel][i] = fminf(static_cast<float>(step > 0 ? below / step : i), 255);
  }
}

}  // namespace reelfeed
// NOLINTEND(modernize-avoid-c-arrays)
