// An encoded part of a video, kept until all parts are joined. Version 2, in little-endian:
//
//   "RFSG", u32 version, u32 extradata size, extradata
//   for each packet, in decoding order: u32 frame (from 0 in the segment), u32 key, u32 size, data
//   u32 CRC-32 of all that comes before it
//
// Version 1 has no CRC.
#pragma once
#include <optional>
#include <vector>

#include "io/byte_source.hpp"
#include "io/staged_file.hpp"
#include "media/ffmpeg.hpp"

namespace reelfeed {

/// Writes the header, the packets and the end, in that order. `file` must outlive it.
class SegmentFileWriter {
 public:
  explicit SegmentFileWriter(StagedFile& file) : file_(file) {}

  void write_header(Bytes extradata);
  void write_packet(const AVPacket& packet);
  /// Commits the file, once it is on the disk.
  void finish();

 private:
  void write_record(std::uint32_t first, std::uint32_t second, Bytes data);

  StagedFile& file_;
  std::uint32_t crc_ = 0;
};

/// Failures throw InputError.
class SegmentFile {
 public:
  struct Entry {
    std::int64_t frame;
    bool key;
    std::int64_t position;
    std::uint32_t size;
  };

  explicit SegmentFile(const std::filesystem::path& path);

  /// Whether the file is an undamaged segment of so many frames. It reads all of it.
  static bool is_whole(const std::filesystem::path& path, std::int64_t frames);

  const std::vector<std::uint8_t>& extradata() const { return extradata_; }
  /// Each frame from 0 on is there exactly once.
  const std::vector<Entry>& entries() const { return entries_; }
  void read(const Entry& entry, AVPacket& packet) const;

 private:
  std::unique_ptr<const ByteSource> file_;
  std::optional<std::uint32_t> crc_;
  std::vector<std::uint8_t> extradata_;
  std::vector<Entry> entries_;
};

}  // namespace reelfeed
