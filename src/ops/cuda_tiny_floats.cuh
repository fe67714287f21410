// Converting an integer to a float is slow, but not needed: read as a float, any integer below 2^24
// is itself times 2^-149, and the GPU multiplies such "tiny" (mostly denormal) numbers at full
// speed. So samples are only moved to the top of those 24 bits, and their factors are made larger
// to match.
#pragma once

namespace reelfeed {

inline constexpr double kTinyByte = 0x1p-133;
inline constexpr double kTinyHalf = 0x1p-141;

/// Byte `i` of the word times kTinyByte, and half `i` times kTinyHalf.
__device__ inline float tiny_byte(unsigned word, int i) {
  return __uint_as_float(__byte_perm(word, 0, 0x4044 + 0x100 * i));
}
__device__ inline float tiny_half(unsigned word, int i) {
  return __uint_as_float(__byte_perm(word, 0, 0x4104 + 0x220 * i));
}

/// factor · tiny + sum, which no compiler flag flushes to zero; and the same within 0..1.
__device__ inline float add_tiny(float factor, float tiny, float sum) {
  asm("fma.rn.f32 %0, %1, %2, %0;" : "+f"(sum) : "f"(factor), "f"(tiny));
  return sum;
}
__device__ inline float add_tiny_saturated(float factor, float tiny, float sum) {
  asm("fma.rn.sat.f32 %0, %1, %2, %0;" : "+f"(sum) : "f"(factor), "f"(tiny));
  return sum;
}

}  // namespace reelfeed
