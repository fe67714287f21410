// The vectorised steps of a pass on the CPU. Each works on one row, for the best instruction set
// that the processor has. Rows of floats must have kRowSlack readable and writable floats of slack.
#pragma once
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "ops/filter.hpp"
#include "ops/sample.hpp"

namespace reelfeed::rows {

inline constexpr int kRowSlack = 64;

/// The name of the instruction set in use, as in "AVX2".
const char* instruction_set();

/// A Filter arranged for the vector width in use.
struct Horizontal {
  enum class Method {
    copy,     ///< The output is the input.
    permute,  ///< A vector of outputs draws on one vector of inputs for each tap.
    dot,      ///< Each output is a dot product of its own.
  };

  Horizontal() = default;
  explicit Horizontal(const Filter& filter);

  Method method = Method::copy;
  int from = 0;  ///< The first source sample that is used; positions below count from it.
  int span = 0;  ///< How many source samples are used.
  int count = 0;
  int taps = 0;
  std::vector<std::int32_t> first;  ///< For each vector of outputs, or for each output.
  std::vector<std::int32_t> lanes;
  std::vector<float> weights;
};

struct WeightedRow {
  const std::uint8_t* samples;
  float weight;
};

using Rows = std::array<const float*, 3>;

/// out = the weighted sum of `count` samples of each source row. Samples have 16 bits if `deep`.
void vertical(std::span<const WeightedRow> source, bool deep, int count, float* out);

void horizontal(const Horizontal& filter, const float* in, float* out);

/// out = a·x + b·y + c. `out` may be one of the inputs.
void mix(float a, const float* x, float b, const float* y, float c, int count, float* out);

/// The same, rounded to samples of `depth` bits. `out` must have room for a multiple of 64.
void mix_to_samples(float a, const float* x, float b, const float* y, float c, int count, int depth,
                    std::uint8_t* out);

/// shade() for each pixel of row `y`, to floats, or to exactly `count` pixels of RGB24.
void shade_to_floats(const PixelMath& math, Rows in, int y, int count, std::array<float*, 3> out);
void shade_to_rgb24(const PixelMath& math, Rows in, int y, int count, std::uint8_t* out);

/// Writes exactly `count` pixels: to three rows or, if `interleaved`, all to the first.
void write_pixels(Rows in, int count, SampleType type, bool interleaved,
                  std::array<std::uint8_t*, 3> out);

/// out[i] = w·in[2i - 1] + in[2i] / 2 + (1/2 - w)·in[2i + 1], with in[-1] taken as in[0].
void halve(const float* in, float left_weight, int count, float* out);

}  // namespace reelfeed::rows
