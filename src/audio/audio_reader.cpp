#include "audio/audio_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "audio/audio_bytes.hpp"
#include "audio/audio_decoder.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// The packet at which a decoder has to start, to be in the state of a full decode at `wanted`.
std::size_t pre_roll_start(const AudioSection& section, const AudioBytes& bytes,
                           std::size_t wanted) {
  const auto back = [&](std::size_t packets) { return wanted - std::min(wanted, packets); };
  const auto back_by = [&](double seconds) {
    // Hidden packets have no length, so they are counted.
    const auto least = static_cast<std::int64_t>(seconds * section.rate);
    std::size_t first = wanted;
    for (std::int64_t passed = 0; first > 0 && passed < least;) {
      const AudioPacket& packet = section.packets[--first];
      passed += packet.length > 0 ? packet.length : std::max(section.packet_samples / 2, 1);
    }
    return std::min(first, back(2));
  };
  const AVCodecID codec = av::codec_id(section.codec.name);
  if (av_get_exact_bits_per_sample(codec) >= 8) return wanted;
  switch (codec) {
    case AV_CODEC_ID_FLAC:
    case AV_CODEC_ID_ALAC: return wanted;
    // Transforms overlap by a packet. HE-AAC also needs its SBR header, which is sent less often.
    case AV_CODEC_ID_AAC: return section.packet_samples > 1024 ? back_by(1) : back(2);
    case AV_CODEC_ID_VORBIS:
    case AV_CODEC_ID_AC3:
    case AV_CODEC_ID_EAC3:
    case AV_CODEC_ID_MP2: return back(2);
    // Band energies are predicted from the last frame, and an error in them halves in 20 ms.
    case AV_CODEC_ID_OPUS: return back_by(0.32);
    case AV_CODEC_ID_MP3: {
      // The two frames before must decode, and their data may begin this far before them.
      constexpr int kReservoirBytes = 511;
      constexpr int kHeaderBytes = 38;
      std::size_t first = back(2);
      for (int passed = 0; first > 0 && passed < kReservoirBytes;) {
        const AudioPacket& packet = section.packets[--first];
        int size = -kHeaderBytes;
        for (const BytePiece& piece :
             std::span(bytes.pieces).subspan(packet.first_piece, packet.pieces)) {
          size += piece.size;
        }
        passed += std::max(size, 8);
      }
      return first;
    }
    default: return back_by(1);
  }
}

void read_section(const Stream& video, const AudioSection& section, const AudioBytes& bytes,
                  Resampler& resampler, ChannelMixer& mixer, CancelToken& cancel) {
  const std::vector<AudioPacket>& packets = section.packets;
  const auto count_while = [&](auto holds) -> std::size_t {
    return std::ranges::partition_point(packets, holds) - packets.begin();
  };
  std::size_t wanted = count_while([&](const auto& p) { return p.end() <= resampler.begin(); });
  std::size_t end = count_while([&](const auto& p) { return p.start < resampler.end(); });
  while (wanted < end && packets[wanted].length == 0) ++wanted;
  while (wanted < end && packets[end - 1].length == 0) --end;
  if (wanted >= end) return;

  const auto file = open_source(video.path, video.extent);
  PieceReader reader(*file, bytes);
  AudioDecoder decoder(video.path, section.codec);
  const std::size_t last_piece =
      std::size_t{packets[end - 1].first_piece} + packets[end - 1].pieces;
  const std::size_t first = pre_roll_start(section, bytes, wanted);
  reader.announce(packets[first].first_piece, last_piece);
  for (std::size_t i = first; i < end; ++i) {
    cancel.heartbeat();
    const AudioPacket& packet = packets[i];
    const auto fail = [&](const std::string& cause) {
      // The packet before the range is in it too, by the overlap. Earlier ones only set the state.
      if (packet.length == 0 || i + 1 < wanted) return;
      throw InputError(video.path,
                       fmt::format("its sound is damaged at {:.3f} s ({})",
                                   static_cast<double>(packet.start) / section.rate, cause));
    };
    if (packet.pieces == 0) {
      fail("a part of it is lost");
      continue;
    }
    std::int64_t decoded = 0;
    const int code = decoder.decode(reader.read(packet, last_piece), [&](const AVFrame& frame) {
      const std::int64_t offset = std::exchange(decoded, decoded + frame.nb_samples);
      const std::int64_t from = std::max<std::int64_t>(offset, packet.skip);
      const std::int64_t to = std::min(decoded, std::int64_t{packet.skip} + packet.length);
      if (i < wanted || from >= to) return;
      if (frame.sample_rate != section.rate) fail("a packet has another sample rate");
      resampler.put(packet.start + from - packet.skip,
                    mixer.mix(frame).part(from - offset, to - from));
    });
    if (code < 0) fail(av::error_text(code));
    if (decoded == 0 && i >= wanted) fail("a packet holds no samples");
  }
  resampler.finish();
}

}  // namespace

void validate(const AudioOptions& options) {
  if (options.rate < 1000 || options.rate > 384'000) {
    throw UsageError(
        fmt::format("the rate of sound must be from 1000 to 384000, not {}", options.rate));
  }
  if (options.channels < 0 || options.channels > 64) {
    throw UsageError(fmt::format("sound has 1 to 64 channels, not {}", options.channels));
  }
  if (options.stream < 0) throw UsageError("the audio stream must not be negative");
}

std::int64_t samples_in(double seconds, int rate) {
  if (std::isnan(seconds) || std::abs(seconds) > 1e9)
    throw UsageError(fmt::format("sound cannot be read at or for {} s", seconds));
  return std::llround(seconds * rate);
}

std::vector<std::int64_t> audio_shape(const AudioOptions& options, std::int64_t samples) {
  if (options.channels == 0) return {samples};
  return {options.channels, samples};
}

void read_audio(const Stream& video, const AudioIndex& index, int rate, std::int64_t first,
                AudioPlanes out, CancelToken& cancel, MixGains gains) {
  if (out.samples == 0) return;
  for (int c = 0; c < out.channels; ++c) std::fill_n(out.row(c), out.samples, 0.0F);
  ChannelMixer mixer(video.path, out.channels, gains);
  for (const AudioSection& section : index.sections) {
    Resampler resampler(section.rate, rate, first, out);
    read_section(video, section, index.bytes, resampler, mixer, cancel);
  }
}

}  // namespace reelfeed
