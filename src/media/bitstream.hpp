// The few header fields of H.264, HEVC, VP8, VP9 and AV1 that identify random access points.
#pragma once
#include <cstddef>
#include <string>
#include <vector>

#include "core/span.hpp"
#include "media/sps.hpp"

namespace reelfeed {

/// Whether a packet is a random access point, and whether its GOP is closed or open.
enum class Entry : std::uint8_t {
  none,
  closed,  ///< Correct pictures from here on; no later packet refers to an earlier one.
  open,    ///< Correct pictures from this one on; its leading pictures may need earlier packets.
};

struct PacketHeader {
  Entry entry = Entry::none;
  bool shown = true;        ///< False for a hidden reference frame, or a packet with no picture.
  bool disposable = false;  ///< No other picture refers to it.
  bool splice = false;      ///< A BLA picture or a new sequence; decoders drop pictures around it.
  /// The lengths of its NAL units do not add up or, in the other codecs, it has no valid frame
  /// header.
  bool malformed = false;
  bool drops_prior = false;  ///< An HEVC IDR with no_output_of_prior_pics_flag.
  bool recovery_point = false;
  bool timing_sei = false;
  int pictures = 0;  ///< In H.264, where a field counts as one.
  bool sps = false;
  bool pps = false;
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
  /// The NAL units of the extradata. They last as long as this object.
  std::vector<Bytes> extradata_units() const;
  /// The SPS that gives the cropping window, if all SPSs so far agree on that.
  std::optional<Sps> window() const { return windows_differ_ ? std::nullopt : first_sps_; }
  /// Whether any SPS crops at the left or the top, or cannot be read.
  bool crops_corner() const { return crops_corner_; }
  bool allows_fields() const { return allows_fields_; }
  bool has_mbaff() const { return has_mbaff_; }
  FieldOrder hevc_field_order() const;
  /// As the first SEI messages state it.
  const Mastering& mastering() const { return mastering_; }
  bool is_dolby_vision_5() const { return dolby_vision_5_; }
  bool has_picture_hashes() const { return picture_hashes_; }

  PacketHeader inspect(Bytes packet);
  /// Whether that packet is damaged. Around start codes, empty NAL units do no harm.
  bool is_unreadable(const PacketHeader& header) const {
    return header.malformed && (!reorders() || length_prefixed() || !header.shown);
  }

 private:
  PacketHeader inspect_units(Bytes packet);
  void read_extradata();
  void note_sps(Bytes unit);
  void note_sei(Bytes unit, PacketHeader& header);

  Codec codec_ = Codec::other;
  int length_bytes_ = 0;
  bool crops_corner_ = false;
  bool allows_fields_ = false;
  bool has_mbaff_ = false;
  bool dolby_vision_5_ = false;
  bool picture_hashes_ = false;
  bool windows_differ_ = false;
  bool sequence_ended_ = false;
  int sub_layers_ = 0;
  std::optional<Sps> first_sps_;
  std::optional<int> first_timing_;
  Mastering mastering_;
  std::vector<std::uint8_t> extradata_;
};

/// Takes the next NAL unit off `rest`. With `length_bytes` of 0, the units have start codes.
Bytes take_unit(Bytes& rest, int length_bytes);

/// Takes the first picture off an H.264 packet with start codes. Most hold only one, but some hold
/// both fields of a frame.
Bytes take_h264_picture(Bytes& rest);

/// The build that x264 names in a stream's first packet, or -1.
int find_x264_build(Bytes packet);

}  // namespace reelfeed
