// What libavcodec does not tell of an H.264 or HEVC sequence parameter set.
#pragma once
#include <optional>
#include <vector>

#include "media/nal_reader.hpp"

namespace reelfeed {

struct Sps {
  Size corner{};                   ///< How much is cropped at the left and the top.
  Size size{};                     ///< After all cropping.
  bool fields = false;             ///< An H.264 picture may be a single field.
  bool mbaff = false;              ///< The macroblocks of an H.264 frame may be coded as fields.
  bool interlaced_source = false;  ///< As HEVC's profile says.
  int sub_layers = 1;              ///< HEVC's temporal ones.

  // What it takes to read a slice header.
  std::int64_t id = 0;
  bool chroma = true;
  bool separate_planes = false;
  // Of H.264 alone.
  std::int64_t frame_num_bits = 0;
  std::int64_t order_bits = 0;  ///< Of pic_order_cnt_lsb, if slices have that.
  bool order_deltas = false;    ///< Slices have delta_pic_order_cnt.
  std::int64_t reference_frames = 0;
  bool allows_gaps = false;  ///< In frame_num.
};

/// Each takes a whole NAL unit, and gives nothing if it cannot be read. Any bytes are safe to pass.
std::optional<Sps> read_h264_sps(Bytes unit);
std::optional<Sps> read_hevc_sps(Bytes unit);
/// Leaves `in` after the conformance window.
std::optional<Sps> read_hevc_sps(NalReader& in);

/// A NAL unit without its emulation prevention bytes.
std::vector<std::uint8_t> unescape(Bytes unit);

}  // namespace reelfeed
