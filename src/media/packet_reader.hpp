#pragma once
#include <optional>

#include "media/bitstream.hpp"
#include "media/demuxer.hpp"
#include "media/reference_check.hpp"
#include "storage/prefetch.hpp"

namespace reelfeed {

/// Fetches the packets of one span, in order. Failures throw InputError.
class PacketReader {
 public:
  /// `span` must outlive the reader. With `drops`, unwanted non-reference pictures are left out.
  explicit PacketReader(const Span& span, bool drops = true);

  /// The next packet that the decoder needs, valid until the next call, or null at the end. Its
  /// `pts` is its index in `span.packets`; a counted stream keeps the container's.
  AVPacket* next();
  /// Whether that packet predicts from a picture that next() has not given, though the index takes
  /// it for decodable. Call it once for each packet, or never.
  bool lacks_reference();

 private:
  void fetch(const Packet& packet);
  bool demux();

  const Span& span_;
  Bitstream bitstream_;
  std::optional<ReferenceCheck> references_;
  std::optional<PacketPrefetch> file_;
  std::optional<Demuxer> demuxer_;
  bool drops_ = false;
  int stream_index_ = -1;
  av::Handle<AVPacket> packet_ = av::own(av_packet_alloc());
  std::int64_t place_ = 0;
};

/// How many pictures are decoded to give the span's frames. It reads the span's packets.
std::int64_t pictures_decoded(const Span& span);

}  // namespace reelfeed
