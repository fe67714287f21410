// Limits on what an input may declare. A few bytes of header can ask for more memory than any
// machine has.
#pragma once
#include <string>

#include "core/frame.hpp"

namespace reelfeed {

inline constexpr std::int64_t kMostVideoPixels = 1 << 27;  ///< 16K video has a little less.
inline constexpr std::int64_t kMostImagePixels = 1 << 28;
inline constexpr std::int64_t kMostImageBytes = 1 << 30;
inline constexpr std::int64_t kMostFrames = 10'000'000;

/// These throw an InputError that states the limit.
void check_frame_size(const std::string& file, Size size, std::int64_t most_pixels);
void check_frame_count(const std::string& file, std::int64_t count);

}  // namespace reelfeed
