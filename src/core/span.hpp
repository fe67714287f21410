// The descriptions that the stages pass on. They are plain data, so they can cross to other ranks.
#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/extent.hpp"
#include "core/frame.hpp"
#include "reelfeed/audio_stream.hpp"

namespace reelfeed {

/// How a span's packets are fetched.
enum class Access : int {
  direct,      ///< Each packet is a run of bytes in the file.
  seek,        ///< A demuxer starts at a byte position (transport streams).
  sequential,  ///< A demuxer reads up to them, from `seek_to` or the start of the file.
  images,      ///< Each frame is a file.
};

/// How much is cut off each side of a picture, in pixels.
struct Margins {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  bool operator==(const Margins&) const = default;
};

/// Which field of an interlaced frame is shown first.
enum class FieldOrder : int { progressive, top_first, bottom_first };

/// The display that HDR video was mastered on (SMPTE ST 2086), and its light levels (CTA-861.3).
/// A value that the video does not state is 0.
struct Mastering {
  /// The x and y of red, green, blue and white, in units of 0.00002.
  std::array<int, 8> chromaticities{};
  std::int64_t max_luminance = 0;  ///< In units of 0.0001 nits, as is the next.
  std::int64_t min_luminance = 0;
  int max_content_light = 0;  ///< MaxCLL, in nits.
  int max_average_light = 0;  ///< MaxFALL, in nits.

  bool operator==(const Mastering&) const = default;
};

/// What a container states of its pictures, as FFmpeg numbers it. The defaults state nothing.
struct ContainerTags {
  int matrix = 2;
  int primaries = 2;
  int transfer = 2;
  int range = 0;
  int chroma_location = 0;
  int field_order = 0;
};

/// A palette, extradata or the like that comes beside a packet, and holds until the next of its
/// type.
struct SideData {
  std::int64_t packet = 0;
  int type = 0;  ///< As FFmpeg numbers it.
  std::vector<std::uint8_t> bytes;
};

/// All that a decoder needs to know of one video stream or image sequence.
struct Stream {
  std::string path;
  Extent extent;
  std::string container;
  std::string codec;      ///< FFmpeg's name for it.
  int id = 0;             ///< The container's own number for the stream.
  int index = 0;          ///< Among all streams of the file.
  int number = 0;         ///< Among the video streams that are not cover art.
  int video_streams = 1;  ///< How many of those the file has.
  Access access = Access::direct;
  /// The packets do not tell which frame they decode to, so the frames were numbered by counting
  /// the output of a full decode.
  bool counted = false;
  /// Colour and sample format are those of `format` throughout. The size may still change.
  bool uniform = true;
  bool split_fields = false;  ///< Some frames are two packets, of which the second is hidden.
  /// The coded picture is cropped by more than the bitstream's own right and bottom margins.
  bool cropped = false;
  Size corner;         ///< Where the frame begins in the coded picture.
  Margins crop;        ///< What the container cuts off the decoder's picture.
  FrameFormat format;  ///< Of the first frame.
  Ratio time_base;
  /// The ticks to which the frames' times were rounded. It is more than 1 where reelfeed has
  /// written an MP4 from a source with a coarser time base.
  std::int64_t time_resolution = 1;
  Ratio pixel_aspect;
  FieldOrder field_order = FieldOrder::progressive;
  Mastering mastering;

  ContainerTags container_tags;
  std::vector<std::uint8_t> extradata;
  /// In MPEG-1, MPEG-2 and MPEG-4 part 2, the headers before the first key frame. Later key frames
  /// need not repeat them.
  std::vector<std::uint8_t> start_headers;
  std::vector<SideData> side_data;  ///< Of a counted stream, by type and then by packet.
  std::uint32_t codec_tag = 0;
  int bits_per_coded_sample = 0;
  int raw_pixel_format = -1;  ///< What the container states, for codecs that do not.
  int reorder_depth = 0;
  /// libavcodec works around the bugs of old x264 builds. Only the first packet names the build.
  int x264_build = -1;
  /// HEVC with a decoded picture hash SEI in a packet that the index read: any packet or, in MP4,
  /// one of the first 48 or a key frame.
  bool picture_hashes = false;
  /// VP8 or VP9 whose alpha is a second stream in each packet's side data. It is `counted`.
  bool alpha_layer = false;

  /// For a damaged stream that is used anyway, the first damage found in its container. Else empty.
  std::string flaw;
  /// In a counted stream, the packets near damage, and the frames that have a number though damage
  /// keeps the decoder from showing them. Both ascend.
  std::vector<std::int64_t> suspect_packets;
  std::vector<std::int64_t> lost_frames;
  /// A counted stream in which packets are lost or fail. Its spans are decoded by counting too.
  bool irregular = false;

  std::vector<AudioStreamInfo> audio_streams;  ///< Of the same file.
};

struct Packet {
  static constexpr std::int32_t kHidden = -1;  ///< Decoded, but not shown.
  /// Refers to pictures before the random access point, or is known to hold no picture.
  static constexpr std::int32_t kUndecodable = -2;

  std::int64_t position = 0;
  std::int32_t size = 0;         ///< 0 stands for a frame that a salvaged stream has lost.
  std::int32_t frame = kHidden;  ///< The number of the frame that it shows, or one of the above.
};

/// A decoder that starts at `packet` outputs every frame from `frame` on correctly.
struct RandomAccessPoint {
  static constexpr std::int64_t kNoSeek = INT64_MIN;

  std::int64_t packet = 0;
  std::int64_t frame = 0;
  /// For Access::sequential: a byte position or a timestamp a little before the packet, and how
  /// many earlier packets have the same position as it.
  std::int64_t seek_to = kNoSeek;
  std::int32_t rank = 0;
  /// A decoder that ran on into this packet would drop a picture or keep references from before a
  /// cut, so no span does.
  bool restarts = false;
};

/// A timestamp discontinuity: from the container's timestamp `stamp` on, a frame's time is its PTS
/// plus `shift`.
struct Jump {
  std::int64_t stamp = 0;
  std::int64_t shift = 0;
};

/// Every frame of one input, and the packets behind them.
struct Index {
  std::shared_ptr<const Stream> stream;
  /// In decoding order. Empty for images, and for a counted stream with one random access point.
  std::vector<Packet> packets;
  std::vector<RandomAccessPoint> starts;  ///< Ascending; the first is at frame 0.
  /// The PTS of each frame, then the end of the last, in `time_base`. Never decreasing.
  std::vector<std::int64_t> times;
  std::vector<std::string> images;
  std::vector<Jump> jumps{};

  std::int64_t frames() const { return std::ssize(times) - 1; }
  /// Seconds from the first frame to `frame`, which may be one past the last.
  double seconds(std::int64_t frame) const {
    return static_cast<double>(times[frame] - times[0]) * stream->time_base.value();
  }
};

/// A run of packets that starts at a random access point, and the frames wanted from it.
struct Span {
  std::shared_ptr<const Stream> stream;
  std::int64_t first_packet = 0;
  std::vector<Packet> packets;
  std::vector<std::int64_t> frames;  ///< Ascending.
  std::vector<std::string> images;   ///< For an image sequence, the file of each of `frames`.
  std::vector<RandomAccessPoint> starts{};  ///< Of the GOPs that it wants or passes through.
};

}  // namespace reelfeed
