// What is kept of each frame to find cuts and to score clips.
#pragma once
#include <array>
#include <cstdint>

#include "core/frame.hpp"

namespace reelfeed {

/// A frame is first resized to a square of this side, whatever its shape.
inline constexpr int kSmallFrameSide = 256;

/// A frame at a very low resolution. It depends on no other frame, so any thread or rank can make
/// it. It is stored as its bytes.
struct Signature {
  static constexpr int kSide = 32;
  static constexpr int kChromaSide = 8;
  using Luma = std::array<std::uint8_t, kSide * kSide>;
  using Chroma = std::array<std::uint8_t, kChromaSide * kChromaSide>;

  /// `small` is 8-bit 4:2:0 of full range in separate planes on the host, kSmallFrameSide a side.
  static Signature of(const Frame& small);

  Luma luma{};
  std::array<Chroma, 2> chroma{};
  float sharpness = 0;  ///< The variance of the Laplacian of the small frame's luma.
};

}  // namespace reelfeed
