#include "media/container_tags.hpp"

namespace reelfeed {
namespace {

/// For a matrix, primaries or a transfer of H.273. ProRes writes 0 for "unknown".
bool is_specified(int code) { return code == 1 || code > 3; }

}  // namespace

ContainerTags container_tags(const AVCodecParameters& p) {
  return {p.color_space, p.color_primaries, p.color_trc,
          p.color_range, p.chroma_location, p.field_order};
}

void add_container_colour(AVFrame& picture, const ContainerTags& tags, AVCodecID codec) {
  if (!is_specified(picture.color_primaries) && is_specified(tags.primaries)) {
    picture.color_primaries = static_cast<AVColorPrimaries>(tags.primaries);
  }
  if (!is_specified(picture.color_trc) && is_specified(tags.transfer)) {
    picture.color_trc = static_cast<AVColorTransferCharacteristic>(tags.transfer);
  }
  const auto* pixels = av_pix_fmt_desc_get(static_cast<AVPixelFormat>(picture.format));
  if (!pixels || pixels->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) return;

  // VP8 and JPEG cannot name a matrix, and their decoders always report BT.601.
  const bool names_matrix =
      is_specified(picture.colorspace) && codec != AV_CODEC_ID_VP8 && codec != AV_CODEC_ID_MJPEG;
  if (!names_matrix && is_specified(tags.matrix)) {
    picture.colorspace = static_cast<AVColorSpace>(tags.matrix);
  }
  // Decoders report limited range and left siting also where the bitstream says nothing, and the
  // range flag of VP9 and AV1 cannot be left out. So limited range is believed only with a matrix.
  const bool names_range = picture.color_range == AVCOL_RANGE_JPEG ||
                           (picture.color_range == AVCOL_RANGE_MPEG && names_matrix);
  if (!names_range && tags.range != AVCOL_RANGE_UNSPECIFIED) {
    picture.color_range = static_cast<AVColorRange>(tags.range);
  }
  if (picture.chroma_location <= AVCHROMA_LOC_LEFT &&
      tags.chroma_location != AVCHROMA_LOC_UNSPECIFIED) {
    picture.chroma_location = static_cast<AVChromaLocation>(tags.chroma_location);
  }
}

}  // namespace reelfeed
