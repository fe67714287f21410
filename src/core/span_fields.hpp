// Lets cereal store and send the descriptions in span.hpp.
#pragma once
#include <cereal/types/array.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include "core/span.hpp"

namespace reelfeed {

// A structured binding must name every member, so a field added to one of these types without
// being added here does not compile.
#define REELFEED_FIELDS(Type, ...)                                                        \
  template <typename Archive>                                                             \
  void serialize(Archive& stored, Type& value) { /* NOLINT(bugprone-macro-parentheses) */ \
    auto& [__VA_ARGS__] = value;                                                          \
    stored(__VA_ARGS__);                                                                  \
  }

REELFEED_FIELDS(Size, width, height)
REELFEED_FIELDS(Ratio, num, den)
REELFEED_FIELDS(Colour, matrix, primaries, transfer, full_range, siting_x, siting_y)
REELFEED_FIELDS(Orientation, transpose, flip_x, flip_y)
REELFEED_FIELDS(FrameFormat, size, model, depth, padding, shift_x, shift_y, colour, orientation)
REELFEED_FIELDS(Margins, left, top, right, bottom)
REELFEED_FIELDS(Mastering, chromaticities, max_luminance, min_luminance, max_content, max_average)
REELFEED_FIELDS(ContainerTags, matrix, primaries, transfer, range, chroma_location, field_order)
REELFEED_FIELDS(AudioStreamInfo, stream_index, codec, sample_rate, channels, language)
REELFEED_FIELDS(SideData, packet, type, bytes)
REELFEED_FIELDS(Stream, path, extent, container, codec, id, index, number, video_streams, access,
                counted, uniform, split_fields, cropped, corner, crop, format, time_base,
                resolution, aspect, field_order, mastering, container_tags, extradata,
                start_headers, side_data, tag, bits, raw_format, reorder_depth, x264_build,
                picture_hashes, alpha_layer, flaw, suspect_packets, lost_frames, irregular,
                audio_streams)
REELFEED_FIELDS(Packet, position, size, frame)
REELFEED_FIELDS(RandomAccessPoint, packet, frame, seek_to, rank, restarts)
REELFEED_FIELDS(Jump, stamp, shift)
REELFEED_FIELDS(Index, stream, packets, starts, times, images, jumps)
REELFEED_FIELDS(Span, stream, first_packet, packets, frames, images, starts)

}  // namespace reelfeed
