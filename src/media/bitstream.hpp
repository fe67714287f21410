// The few header fields of H.264, HEVC, VP8, VP9 and AV1 that say where a decoder can start.
#pragma once
#include <cstddef>
#include <string>
#include <vector>

#include "core/span.hpp"
#include "media/sequence_set.hpp"

namespace reelfeed {

/// What a decoder that starts at a packet gives.
enum class Entry : std::uint8_t {
  none,
  closed,  ///< Exact pictures from here on; no later packet refers to an earlier one.
  open,    ///< Exact pictures from this one on; those shown before it may need earlier packets.
};

struct PacketHeader {
  Entry entry = Entry::none;
  bool shown = true;        ///< False for a hidden reference frame, or a packet with no picture.
  bool disposable = false;  ///< No other picture refers to it.
  bool splice = false;      ///< Decoders drop some of the pictures around it.
  bool malformed = false;   ///< Its NAL units do not add up to it.
  int pictures = 0;         ///< In H.264, where a field counts as one.
  bool sequence_set = false;
  bool picture_set = false;
  bool foreign_sets = false;  ///< It has parameter sets that the extradata lacks.
  /// A hash of the fields that hold format and colour, or 0 if the packet has none.
  std::size_t signature = 0;
};

/// Reads packet headers. Any bytes are safe to pass, and so is only the beginning of a packet.
/// It remembers the parameter sets that it has seen, so give it all that the decoder gets.
class Bitstream {
 public:
  enum class Codec { h264, hevc, vp8, vp9, av1, other };

  explicit Bitstream(const Stream& stream);

  Codec codec() const { return codec_; }
  bool reorders() const { return codec_ == Codec::h264 || codec_ == Codec::hevc; }
  /// NAL units have a length before them, as in MP4, not a start code.
  bool length_prefixed() const { return length_bytes_ > 0; }

  int length_bytes() const { return length_bytes_; }
  /// What all sequence sets so far say of the picture's window, if they agree.
  std::optional<SequenceSet> window() const { return windows_differ_ ? std::nullopt : first_set_; }
  /// Whether any of them crops at the left or the top, or cannot be read.
  bool crops_corner() const { return crops_corner_; }
  bool allows_fields() const { return allows_fields_; }

  PacketHeader inspect(Bytes packet);

 private:
  PacketHeader inspect_units(Bytes packet);
  void read_extradata();
  void note_sequence_set(Bytes unit);

  Codec codec_ = Codec::other;
  int length_bytes_ = 0;
  bool crops_corner_ = false;
  bool allows_fields_ = false;
  bool windows_differ_ = false;
  bool sequence_ended_ = false;
  int sub_layers_ = 0;
  std::optional<SequenceSet> first_set_;
  std::vector<std::uint8_t> extradata_;
};

/// Takes the first picture off an H.264 packet with start codes. Most hold only one, but some hold
/// both fields of a frame.
Bytes take_h264_picture(Bytes& rest);

/// The build that x264 names in a stream's first packet, or -1.
int find_x264_build(Bytes packet);

}  // namespace reelfeed
