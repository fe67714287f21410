#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "core/span.hpp"

namespace reelfeed {

/// How many of `frames` (ascending) to take from the front for one task: at least `least` if there
/// are as many, and then up to the next random access point, so that no two tasks decode the same
/// GOP.
std::size_t share_length(const Index& index, std::span<const std::int64_t> frames,
                         std::size_t least);

/// The spans that give `frames` (ascending), in order. They skip the GOPs that hold no wanted
/// frame, and each ends at the last packet that a wanted frame needs.
std::vector<Span> make_spans(const Index& index, std::span<const std::int64_t> frames);

/// The same frames as one span for each GOP, so that damage in one spares the others.
std::vector<Span> split_into_gops(const Span& span);

}  // namespace reelfeed
