// Colour that a container states, for bitstreams that do not.
#pragma once
#include "media/ffmpeg.hpp"

namespace reelfeed {

ContainerTags container_tags(const AVCodecParameters& parameters);

/// Gives a decoded picture each of the container's values that its bitstream leaves open.
void add_container_colour(AVFrame& picture, const ContainerTags& tags, AVCodecID codec);

}  // namespace reelfeed
