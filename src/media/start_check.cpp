#include "media/start_check.hpp"

extern "C" {
#include <libavutil/imgutils.h>
}

#include <algorithm>
#include <array>
#include <list>
#include <string_view>

#include "media/packet_reader.hpp"
#include "media/software_codec.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// Decodes one GOP as a span would.
class GopTrial {
 public:
  GopTrial(const Index& index, std::span<const std::size_t> hashes, std::int64_t first_frame,
           std::int64_t end_frame)
      : index_(index),
        hashes_(hashes),
        codec_(*index.stream, {}),
        first_(first_frame),
        end_(end_frame) {}

  /// Returns false at the first difference from the full decode.
  bool add(const AVPacket& packet) {
    if (is_own(packet.pts)) ++sent_;
    decode(&packet);
    const auto after = static_cast<std::size_t>(packet.pts + 1);
    // A second field is a packet with no frame.
    const bool completed = after == index_.packets.size() || index_.packets[after].frame >= 0 ||
                           index_.packets[packet.pts].frame < 0;
    if (sent_ == end_ - first_ && completed) {
      decode(nullptr);
      done_ = true;
      exact_ &= next_ == end_;
    }
    return exact_;
  }

  bool done() const { return done_; }

 private:
  bool is_own(std::int64_t packet) const {
    return index_.packets[packet].frame >= first_ && index_.packets[packet].frame < end_;
  }

  void decode(const AVPacket* packet) {
    const int code = codec_.decode(packet, [&](av::Handle<AVFrame> picture) {
      if (picture->pts < 0 || picture->pts >= std::ssize(index_.packets)) {
        exact_ = false;
      } else if (is_own(picture->pts)) {
        exact_ &=
            index_.packets[picture->pts].frame == next_ && hash_picture(*picture) == hashes_[next_];
        ++next_;
      }
    });
    // The leading pictures of an open GOP may fail.
    if (code < 0 && (!packet || index_.packets[packet->pts].frame >= first_)) exact_ = false;
  }

  const Index& index_;
  std::span<const std::size_t> hashes_;
  SoftwareCodec codec_;
  std::int64_t first_;
  std::int64_t end_;
  std::int64_t next_ = first_;
  std::int64_t sent_ = 0;
  bool exact_ = true;
  bool done_ = false;
};

}  // namespace

std::size_t hash_picture(const AVFrame& picture) {
  std::size_t hash = 0;
  const auto add = [&](const void* bytes, std::size_t size) {
    hash = hash * 31 + std::hash<std::string_view>()({static_cast<const char*>(bytes), size});
  };
  const std::array<int, 10> description{picture.width,
                                        picture.height,
                                        picture.format,
                                        picture.colorspace,
                                        picture.color_range,
                                        picture.color_primaries,
                                        picture.color_trc,
                                        picture.chroma_location,
                                        picture.sample_aspect_ratio.num,
                                        picture.sample_aspect_ratio.den};
  add(description.data(), sizeof description);
  const auto format = static_cast<AVPixelFormat>(picture.format);
  for (int plane = 0; plane < av_pix_fmt_count_planes(format); ++plane) {
    const int shift = plane == 1 || plane == 2 ? av_pix_fmt_desc_get(format)->log2_chroma_h : 0;
    const int row_bytes = std::max(av_image_get_linesize(format, picture.width, plane), 0);
    for (std::ptrdiff_t y = 0; y < AV_CEIL_RSHIFT(picture.height, shift); ++y) {
      add(picture.data[plane] + y * picture.linesize[plane], row_bytes);
    }
  }
  if (format == AV_PIX_FMT_PAL8) add(picture.data[1], AVPALETTE_SIZE);
  return hash;
}

bool starts_are_exact(const Index& index, std::span<const std::int64_t> ends,
                      std::span<const std::size_t> hashes, CancelToken& cancel) try {
  const Span all{index.stream, 0, index.packets, {}, {}};
  PacketReader reader(all, Skip::nothing);
  std::list<GopTrial> trials;  // Two overlap where a GOP is open.
  std::size_t gop = 1;
  while (AVPacket* packet = reader.next()) {
    cancel.heartbeat();
    if (gop < index.starts.size() && index.starts[gop].packet == packet->pts) {
      restore_side_data(*packet, *index.stream, packet->pts, true);
      trials.emplace_back(index, hashes, index.starts[gop].frame, ends[gop]);
      ++gop;
    }
    for (GopTrial& trial : trials) {
      if (!trial.add(*packet)) return false;
    }
    trials.remove_if([](const GopTrial& trial) { return trial.done(); });
  }
  return trials.empty();
} catch (const InputError&) {
  return false;
}

}  // namespace reelfeed
