#pragma once
#include <array>
#include <deque>
#include <optional>

#include "media/av1_references.hpp"
#include "media/bitstream.hpp"
#include "media/demuxer.hpp"
#include "media/mpeg_units.hpp"
#include "media/reference_check.hpp"
#include "storage/prefetch.hpp"

namespace reelfeed {

/// Which of the unwanted pictures a PacketReader leaves out.
enum class Skip : std::uint8_t {
  nothing,
  non_reference,  ///< In H.264, HEVC, MPEG-1, MPEG-2 and MPEG-4 part 2.
  /// Also the AV1 frames that no wanted frame depends on, if dav1d decodes them. Other decoders
  /// may refuse a temporal unit that shows no frame.
  unneeded,
};

/// The types of side data that change how later packets decode.
inline constexpr std::array kLastingSideData{AV_PKT_DATA_PALETTE, AV_PKT_DATA_NEW_EXTRADATA,
                                             AV_PKT_DATA_PARAM_CHANGE};

/// Gives packet `number` of the stream its side data and, if a decoder `starts` there, that which
/// still holds from earlier packets.
void restore_side_data(AVPacket& packet, const Stream& stream, std::int64_t number, bool starts);

/// Fetches the packets of one span, in order. Failures throw InputError.
class PacketReader {
 public:
  /// `span` must outlive the reader.
  explicit PacketReader(const Span& span, Skip skip = Skip::non_reference);

  /// The next packet that the decoder needs, valid until the next call, or null at the end. Its
  /// `pts` is its index in `span.packets`; a span that lists none keeps the container's.
  AVPacket* next();
  /// False if the frame that the index lists for that packet was taken out of it.
  bool has_frame() const { return has_frame_; }
  /// How many pictures the packets so far take to decode.
  std::int64_t pictures() const { return pictures_; }
  /// Whether that packet predicts from a picture that next() has not given, though the index takes
  /// it for decodable. Call it once for each packet, or never.
  bool lacks_reference();

 private:
  struct Queued {
    av::Handle<AVPacket> packet;
    bool has_frame = true;
    std::int64_t pictures = 1;
  };

  bool seek();
  bool is_disposable();
  void queue_av1();
  bool fetch();
  void read(const Packet& packet);
  void add_start_headers();
  bool demux();
  void check_start() const;

  const Span& span_;
  Bitstream bitstream_;
  MpegSyntax mpeg_ = mpeg_syntax(*span_.stream);
  std::optional<ReferenceCheck> references_;
  std::optional<PacketPrefetch> file_;
  std::optional<Demuxer> demuxer_;
  bool checks_starts_ = false;  ///< The index may have taken them from an MP4's table.
  bool skips_ = false;
  std::optional<Av1Headers> av1_;
  std::deque<Queued> queue_;
  int stream_index_ = -1;
  av::Handle<AVPacket> packet_ = av::own(av_packet_alloc());
  bool sought_ = false;  ///< `packet_` is already the span's first.
  bool has_frame_ = true;
  std::int64_t pictures_ = 0;
  std::int64_t place_ = 0;
};

/// How many pictures libavcodec decodes to give the span's frames. It reads the span's packets.
std::int64_t pictures_decoded(const Span& span);

}  // namespace reelfeed
