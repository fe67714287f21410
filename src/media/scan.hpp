#pragma once
#include <optional>
#include <vector>

#include "core/cancel_token.hpp"
#include "media/bitstream.hpp"
#include "media/demuxer.hpp"

namespace reelfeed {

inline constexpr std::int64_t kNoTime = AV_NOPTS_VALUE;

/// What the container and the bitstream say of one packet.
struct PacketFacts {
  std::int64_t position = 0;
  std::int32_t size = 0;
  std::int64_t pts = kNoTime;
  std::int64_t dts = kNoTime;
  std::int64_t duration = 0;
  std::int64_t order = 0;  ///< The POC or PTS, which gives the display order between two resets.
  bool shown = true;
  /// Whether a decoder that is given only the extradata can start here.
  Entry entry = Entry::none;
  bool resets_order = false;  ///< All earlier pictures are shown before this one.
  bool new_format = false;    ///< Its headers differ from all earlier ones.
  bool second_field = false;  ///< It completes the frame of the packet before.
  bool follows_loss = false;  ///< The container lacks packets before it, or a part of it.
  bool follows_cut = false;   ///< An edit list leaves out or repeats the packets before it.
  bool unreadable = false;    ///< Its bytes are no picture of the codec.
  /// It may be marked as a key frame and rightly give no picture, as where intra refresh begins.
  bool may_show_nothing = false;
};

struct ScanRules {
  bool trust_times = true;
  bool salvage = false;
};

struct Scan {
  std::vector<PacketFacts> packets;
  Bitstream bitstream;  ///< It has seen the parameter sets.
  /// Some IDR picture has no_output_of_prior_pics_flag, so decoders drop the pictures that they
  /// hold.
  bool drops_prior = false;
};

/// Throws InputError for damage, unless the index is to `salvage` the rest.
void note_flaw(Stream& stream, bool salvage, const std::string& cause);

/// Goes through the packets of `video` without decoding them; for MP4, through its tables and
/// key frames alone if `trust_times` and they suffice. Fills in what that tells of the stream.
/// Damage to the container throws InputError, unless the scan is to `salvage` the rest.
///
/// Returns nothing if the packets do not tell which frames a decoder would show.
std::optional<Scan> scan_packets(Demuxer& demuxer, AVStream& video, Stream& stream, ScanRules rules,
                                 CancelToken& cancel);

}  // namespace reelfeed
