// Containers split audio packets (MPEG-TS, AVI), join them (Matroska's lacing) and strip bytes from
// them. Describing each packet as runs of the file's bytes lets it be read without a demuxer.
#pragma once
#include <cstdint>
#include <vector>

#include "audio/audio_index.hpp"
#include "io/byte_source.hpp"
#include "media/ffmpeg.hpp"
#include "storage/remote_packets.hpp"

namespace reelfeed {

/// Finds the content of a demuxer's packets in their file. Any run with the same bytes will do, so
/// it needs to know nothing of the container.
class PieceFinder {
 public:
  PieceFinder(const ByteSource& file, AudioBytes& found) : file_(file), found_(found) {}

  /// Appends the pieces of the next packet. The demuxer has read the file up to byte `limit`.
  void add(const AVPacket& packet, std::int64_t limit);

 private:
  /// The file from the cursor to about `limit`.
  Bytes ahead(std::int64_t limit);

  const ByteSource& file_;
  AudioBytes& found_;
  std::int64_t cursor_ = 0;
  std::int64_t last_position_ = -1;
  std::int64_t window_start_ = 0;
  std::vector<std::uint8_t> window_;
};

/// Puts packets together again.
class PieceReader {
 public:
  PieceReader(const ByteSource& file, const AudioBytes& bytes) : file_(file), bytes_(bytes) {}

  /// Says that the pieces from `first` to `end` - 1 are all that will be read, in order. A server
  /// is then asked for them in few requests.
  void announce(std::size_t first, std::size_t end);
  /// The result lasts until the next call. The pieces before number `ahead` are wanted next, so
  /// those that lie close by are read in the same request.
  const AVPacket& read(const AudioPacket& packet, std::size_t ahead = 0);

 private:
  const std::uint8_t* content(std::size_t piece, std::size_t ahead);

  const ByteSource& file_;
  const AudioBytes& bytes_;
  std::size_t first_announced_ = 0;
  std::vector<Packet> announced_;  ///< Empty for a local file.
  PacketWindow requests_;
  av::Handle<AVPacket> packet_ = av::own(av_packet_alloc());
  std::int64_t window_start_ = 0;
  std::vector<std::uint8_t> window_;
};

}  // namespace reelfeed
