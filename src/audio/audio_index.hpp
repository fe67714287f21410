// Where each packet of an audio stream is, in the file and in time.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/cancel_token.hpp"
#include "core/span.hpp"

namespace reelfeed {

/// What a decoder is opened with.
struct AudioCodec {
  std::string name;  ///< FFmpeg's name for it.
  int sample_rate = 0;
  int channels = 0;
  std::uint64_t channel_mask = 0;  ///< 0 if the container does not say which channels they are.
  int block_align = 0;
  int bits_per_coded_sample = 0;
  std::int64_t bit_rate = 0;
  std::uint32_t tag = 0;
  std::vector<std::uint8_t> extradata;
};

/// A run of bytes of the file or, if `position` is negative, of `AudioBytes::kept` from
/// `~position` on.
struct BytePiece {
  std::int64_t position = 0;
  std::int32_t size = 0;
};

/// The content of all packets, in order.
struct AudioBytes {
  std::vector<BytePiece> pieces;
  std::vector<std::uint8_t> kept;  ///< The bytes that were not found in the file as they are.
};

/// Of the samples that a packet decodes to, the first `skip` are left out, and the next `length`
/// are heard from `start` on.
struct AudioPacket {
  std::int64_t start = 0;  ///< In samples from the video's first frame.
  std::int32_t skip = 0;
  std::int32_t length = 0;
  std::uint32_t first_piece = 0;
  std::uint32_t pieces = 0;  ///< 0 if the container says that the packet is damaged.

  std::int64_t end() const { return start + length; }
};

/// Packets with one codec header and one sample rate. Most streams are one section.
struct AudioSection {
  AudioCodec codec;
  int rate = 0;            ///< Of the decoder's output, which for HE-AAC may be twice the header's.
  int packet_samples = 0;  ///< Of the first packet.
  std::vector<AudioPacket> packets;  ///< Each starts at or after the end of the one before.
};

struct AudioIndex {
  std::vector<AudioSection> sections;  ///< In order. Empty if there is no sound.
  AudioBytes bytes;

  std::size_t memory_bytes() const;
};

/// Throws InputError if an index may not have so many packets or pieces.
void check_audio_packets(const std::string& path, std::size_t count);

/// Indexes audio stream `number` of the file that `video` is of. An MP4 gives its tables, and any
/// other file is read once. A file without audio streams gives an empty index. Throws InputError.
///
/// A `video` without frames stands for the file alone, and leaves the sound on its own clock.
AudioIndex index_audio(const Index& video, int number, CancelToken& cancel);

}  // namespace reelfeed
