#include "audio/packet_lengths.hpp"

extern "C" {
#include <libavcodec/vorbis_parser.h>
}
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "audio/audio_decoder.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// A packet of these can be decoded alone to learn its length, which seldom changes.
bool has_steady_packets(AVCodecID codec) {
  constexpr std::array kSteady{AV_CODEC_ID_AAC,  AV_CODEC_ID_AAC_LATM, AV_CODEC_ID_MP2,
                               AV_CODEC_ID_MP3,  AV_CODEC_ID_AC3,      AV_CODEC_ID_EAC3,
                               AV_CODEC_ID_DTS,  AV_CODEC_ID_OPUS,     AV_CODEC_ID_FLAC,
                               AV_CODEC_ID_ALAC, AV_CODEC_ID_AMR_NB,   AV_CODEC_ID_AMR_WB};
  return std::ranges::count(kSteady, codec) > 0;
}

void measure_pcm(std::span<TimedPacket> packets, const AudioCodec& codec, int bits,
                 const AudioBytes& bytes) {
  for (TimedPacket& packet : packets) {
    std::int64_t size = 0;
    for (const BytePiece& piece :
         std::span(bytes.pieces).subspan(packet.entry.first_piece, packet.entry.pieces)) {
      size += piece.size;
    }
    packet.rate = codec.sample_rate;
    packet.samples = static_cast<int>(size / (std::int64_t{bits / 8} * codec.channels));
  }
}

/// Returns false if the header cannot be parsed.
bool measure_vorbis(std::span<TimedPacket> packets, const AudioCodec& codec, PieceReader& reader,
                    std::size_t pieces, CancelToken& cancel) {
  const auto release = [](AVVorbisParseContext* parser) { av_vorbis_parse_free(&parser); };
  const std::unique_ptr<AVVorbisParseContext, decltype(release)> parser(
      av_vorbis_parse_init(codec.extradata.data(), static_cast<int>(codec.extradata.size())));
  if (!parser) return false;
  for (TimedPacket& packet : packets) {
    cancel.heartbeat();
    const AVPacket& content = reader.read(packet.entry, pieces);
    int header = 0;
    packet.rate = codec.sample_rate;
    packet.samples = av_vorbis_parse_frame_flags(parser.get(), content.data, content.size, &header);
    // A damaged packet needs a length, or no range would include it and report it.
    if (packet.samples < 0) packet.samples = 1;
  }
  packets[0].hidden = true;  // It only gives the overlap for the second.
  return true;
}

}  // namespace

std::span<TimedPacket> measure_packets(std::span<TimedPacket> packets, const AudioCodec& codec,
                                       const ByteSource& file, const AudioBytes& bytes,
                                       double tolerance, CancelToken& cancel) {
  AudioDecoder decoder(file.path(), codec);
  PieceReader reader(file, bytes);
  const AVCodecID id = av::codec_id(codec.name);
  if (is_sample_rate(codec.sample_rate) && codec.channels > 0) {
    if (const int bits = av_get_exact_bits_per_sample(id); bits >= 8) {
      measure_pcm(packets, codec, bits, bytes);
      return packets;
    }
    if (id == AV_CODEC_ID_VORBIS &&
        measure_vorbis(packets, codec, reader, bytes.pieces.size(), cancel)) {
      return packets;
    }
  }

  const bool steady = has_steady_packets(id);
  std::size_t first = packets.size();
  std::size_t end = 0;
  int rate = 0;
  int samples = 0;
  const auto stamps_disagree = [&](std::size_t i) {
    return i + 1 == packets.size() || std::abs(packets[i + 1].stamp - packets[i].stamp -
                                               static_cast<double>(samples) / rate) > tolerance;
  };
  bool doubt = true;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    cancel.heartbeat();
    TimedPacket& packet = packets[i];
    // After a gap or a jump, the format may be another.
    const bool follows_doubt = std::exchange(doubt, rate == 0 || stamps_disagree(i)) && i > 0;
    bool fails = false;
    bool gives_nothing = false;
    if (!steady || doubt || follows_doubt) {
      int decoded = 0;
      int decoded_rate = 0;
      fails = packet.entry.pieces == 0 ||
              decoder.decode(reader.read(packet.entry, steady ? 0 : bytes.pieces.size()),
                             [&](const AVFrame& frame) {
                               decoded += frame.nb_samples;
                               decoded_rate = frame.sample_rate;
                             }) < 0;
      gives_nothing = !fails && decoded == 0 && !steady;
      if (!fails && decoded > 0) {
        rate = decoded_rate;
        samples = decoded;
        first = std::min(first, i);
      }
    }
    if (!fails) end = i + 1;
    packet.rate = rate;
    packet.samples = gives_nothing ? 0 : samples;
  }
  if (first == packets.size()) {
    throw InputError(file.path(), fmt::format("no packet of its {} sound decodes", codec.name));
  }
  for (TimedPacket& packet : packets.first(first)) {
    packet.rate = packets[first].rate;
    packet.samples = packets[first].samples;
  }
  return packets.subspan(first, end - first);
}

}  // namespace reelfeed
