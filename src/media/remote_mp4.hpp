// Indexing an MP4 in few requests, where each read costs a round trip.
#pragma once
#include <memory>
#include <vector>

#include "io/byte_source.hpp"
#include "media/bitstream.hpp"
#include "media/ffmpeg.hpp"
#include "storage/remote_packets.hpp"

namespace reelfeed {

/// If the source is remote and an MP4, asks for its whole `moov` box, wherever that lies.
std::vector<std::shared_ptr<Fetch>> request_mp4_header(const ByteSource& file);

/// The samples of a remote MP4's video track, while they are indexed.
///
/// A local index reads the headers of every key frame, which would be a request for each. Here the
/// table of sync samples is believed instead, if the first samples show a plain stream that agrees
/// with it. PacketReader then checks each key frame when a span starts there.
class RemoteSamples {
 public:
  /// This many are checked against the bitstream, which covers one run of B frames as a rule.
  static constexpr std::size_t kChecked = 8;

  /// Asks for the first samples.
  RemoteSamples(const ByteSource& file, AVStream& video);

  /// Takes each of the first kChecked samples, with as much of its content as was read.
  void observe(const AVPacket& packet, const PacketHeader& header, Bytes content);
  /// What the table lets one assume of a later key frame, or `none` if it has to be read.
  Entry assumed_entry() const { return observed_ >= kChecked ? assumed_ : Entry::none; }

  /// Call it before each read from a sample. It asks for the ones that will follow: the key frames
  /// or, once another one is read, all.
  void before_read(std::int64_t position);

 private:
  const ByteSource& file_;
  std::vector<Packet> samples_;  ///< By position, as are the next.
  std::vector<Packet> key_frames_;
  std::shared_ptr<Fetch> first_;
  std::int64_t first_end_ = 0;
  std::size_t observed_ = 0;
  Entry assumed_ = Entry::none;
  bool reads_all_ = false;
  std::size_t place_ = 0;
  PacketWindow window_;
};

/// Throws InputError if a packet that the index of a remote MP4 took for a random access point is
/// none.
void check_assumed_entry(const Stream& stream, std::int64_t packet, const PacketHeader& header);

}  // namespace reelfeed
