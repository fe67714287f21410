// What the two ways of indexing by a decoder's output share: by a full decode, and by the headers
// of MPEG-1, MPEG-2 and MPEG-4 part 2, which foretell that output.
#pragma once
#include <optional>
#include <vector>

#include "media/counted_numbering.hpp"
#include "media/mpeg_units.hpp"
#include "media/packed_vops.hpp"
#include "media/sample_reader.hpp"

namespace reelfeed {

/// Records the packets of one stream, and where their bytes are.
class PacketLog {
 public:
  PacketLog(const Demuxer& demuxer, AVStream& video, const Stream& stream);

  /// Appends to `record.packets` and `record.decoded`.
  PacketFacts& add(const AVPacket& packet);
  /// Whether the last packet is MPEG that is marked as a key frame, and so must give a picture.
  bool promises_picture() const;
  /// The packets so far in which packed B-frames hide that a picture is lost.
  std::span<const std::size_t> hidden_losses() const { return packed_.damaged(); }

  /// Whether each packet is a run of bytes in the file, and needs no side data.
  bool is_direct() const { return direct_; }
  /// Whether a packet has side data that changes how later ones decode.
  bool changes_parameters() const { return side_bytes_ > 0; }
  /// That side data, as Stream has it. Returns nothing if it is too much to keep.
  std::optional<std::vector<SideData>> side_data() const;
  /// The packets, each with the number of the picture that it gave. Returns nothing if one gave
  /// two.
  std::optional<std::vector<Packet>> list() const;

  /// An index that has the times of these frames, no packets and a single random access point.
  Index make_index(std::shared_ptr<const Stream> stream, std::vector<std::int64_t> stamps,
                   TimeRules rules) const;

  DecodeRecord record;

 private:
  std::optional<std::int64_t> locate(const AVPacket& packet);

  AVStream& video_;
  const Stream& stream_;
  SampleReader samples_;
  MpegSyntax mpeg_;
  PackedVops packed_;
  bool framed_;
  bool whole_chunks_;  ///< It is MPEG-4 part 2 in AVI, which no parser splits or joins.
  int chunk_ = 0;      ///< The next entry of the AVI's index.
  bool direct_ = true;
  std::vector<SideData> side_data_;
  std::size_t side_bytes_ = 0;
  std::vector<std::int64_t> positions_;  ///< Of the packets' own bytes, as long as `direct_`.
};

}  // namespace reelfeed
