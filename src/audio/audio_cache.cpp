#include "audio/audio_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <vector>

#include "audio/audio_decoder.hpp"
#include "core/digest.hpp"
#include "core/span_fields.hpp"
#include "input/index_archive.hpp"
#include "input/index_cache.hpp"
#include "io/byte_source.hpp"

namespace reelfeed {

REELFEED_FIELDS(AudioCodec, name, sample_rate, channels, mask, block_align, bits, bit_rate, tag,
                extradata)
REELFEED_FIELDS(BytePiece, position, size)
REELFEED_FIELDS(AudioBytes, pieces, kept)
REELFEED_FIELDS(AudioPacket, start, skip, length, first_piece, pieces)
REELFEED_FIELDS(AudioSection, codec, rate, packet_samples, packets)
REELFEED_FIELDS(AudioIndex, sections, bytes)

namespace {

constexpr std::string_view kAudioIndexMagic = "reelfeed-audio-index 1\n";
constexpr std::size_t kAudioDigestLength = 8;

/// Checks the invariants that read_audio() relies on.
bool can_be_read(const AudioIndex& index) {
  constexpr std::int64_t kFarthest = std::int64_t{1} << 60;
  const std::vector<BytePiece>& pieces = index.bytes.pieces;
  for (const auto& [position, size] : pieces) {
    if (size <= 0 || position > kFarthest) return false;
    if (position < 0 && ~position > std::ssize(index.bytes.kept) - size) return false;
  }
  for (const AudioSection& section : index.sections) {
    if (!is_sample_rate(section.rate)) return false;
    std::int64_t covered = -kFarthest;
    std::size_t taken = 0;
    for (const AudioPacket& packet : section.packets) {
      if (packet.start < covered || packet.start > kFarthest || packet.length < 0 ||
          packet.skip < 0 || packet.first_piece < taken) {
        return false;
      }
      covered = packet.end();
      taken = std::size_t{packet.first_piece} + packet.pieces;
      if (taken > pieces.size()) return false;
      std::int64_t size = 0;
      for (const BytePiece& piece : std::span(pieces).first(taken).last(packet.pieces))
        size += piece.size;
      if (size > INT32_MAX) return false;
    }
  }
  return true;
}

}  // namespace

std::string encode_audio_index(std::string key, FileVersion version, const AudioIndex& index) {
  IndexArchive<false> archive;
  archive(key, version.size, version.modified_ns, version.inode, version.status_changed_ns,
          const_cast<AudioIndex&>(index));
  return std::string(kAudioIndexMagic) + digest(archive.written) + archive.written;
}

std::optional<AudioIndex> decode_audio_index(const std::string& key, const FileVersion& version,
                                             std::string_view bytes) {
  const std::size_t body = kAudioIndexMagic.size() + kAudioDigestLength;
  if (!bytes.starts_with(kAudioIndexMagic) || bytes.size() < body) return {};
  IndexArchive<true> archive;
  archive.unread = bytes.substr(body);
  if (digest(archive.unread) != bytes.substr(kAudioIndexMagic.size(), kAudioDigestLength))
    return {};
  std::string found;
  FileVersion then;
  AudioIndex index;
  try {
    archive(found, then.size, then.modified_ns, then.inode, then.status_changed_ns, index);
  } catch (const IndexArchive<true>::Malformed&) {
    return {};
  }
  if (found != key || !then.matches(version) || !archive.unread.empty() || !can_be_read(index))
    return {};
  return index;
}

AudioIndex cached_audio_index(const std::filesystem::path& folder, const Index& video, int number,
                              CancelToken& cancel) {
  const Stream& stream = *video.stream;
  if (stream.audio_streams.empty()) return {};
  const auto file = open_source(stream.path, stream.extent);
  if (file->identity().empty()) return index_audio(video, number, cancel);
  // The samples are placed by the frames of one video stream.
  const std::string key = fmt::format("{} {} audio {}", file->identity(), stream.number, number);
  const FileVersion& version = file->extent().version;
  const CacheEntry entry(folder, key, ".audio");
  if (auto index = decode_audio_index(key, version, entry.load())) return std::move(*index);
  AudioIndex index = index_audio(video, number, cancel);
  entry.store(encode_audio_index(key, version, index));
  return index;
}

}  // namespace reelfeed
