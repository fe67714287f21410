// Fills in a Stream: from the container, then from the first picture and the bitstream's headers.
#pragma once
#include <memory>

#include "media/bitstream.hpp"
#include "media/demuxer.hpp"
#include "media/numbering.hpp"
#include "media/video_index.hpp"

namespace reelfeed {

/// The video stream that `input` asks for, read as `input` says.
AVStream& select_video(Demuxer& demuxer, const VideoInput& input);

/// What the container says of the video stream with this number. Throws InputError for a codec
/// that FFmpeg does not know, and for Dolby Vision whose samples are not YCbCr.
std::shared_ptr<Stream> describe_stream(Demuxer& demuxer, AVStream& video, int number);

/// The format of a picture, which need have no pixels, after the container's cropping.
FrameFormat format_shown(av::Handle<AVFrame> picture, const Stream& stream);

/// Takes the format from the first picture, which is more reliable than any header.
void adopt_picture(Stream& stream, av::Handle<AVFrame> picture);

/// Call after that. A container that states square pixels overrides the bitstream, as in ffmpeg.
void adopt_square_pixels(Stream& stream, const AVStream& video);

/// Adds what libavcodec does not tell of H.264 and HEVC, once `bitstream` has seen the packets.
void adopt_headers(Stream& stream, const Bitstream& bitstream, const AVStream& video);

/// The rules for the times of these packets, which it corrects where the demuxer has them wrong.
TimeRules settle_times(Demuxer& demuxer, AVStream& video, Stream& stream,
                       std::span<PacketFacts> facts);

}  // namespace reelfeed
