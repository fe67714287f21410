// An encoded part of a video, kept until all parts are joined. Version 1, in little-endian:
//
//   "RFSG", u32 version, u32 extradata size, extradata
//   for each packet, in decoding order: u32 frame (from 0 in the segment), u32 key, u32 size, data
#pragma once
#include <vector>

#include "io/input_file.hpp"
#include "io/staged_file.hpp"
#include "media/ffmpeg.hpp"

namespace reelfeed {

void write_segment_header(StagedFile& file, Bytes extradata);
void write_segment_packet(StagedFile& file, const AVPacket& packet);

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

  const std::vector<std::uint8_t>& extradata() const { return extradata_; }
  /// Each frame from 0 on is there exactly once.
  const std::vector<Entry>& entries() const { return entries_; }
  void read(const Entry& entry, AVPacket& packet) const;

 private:
  InputFile file_;
  std::vector<std::uint8_t> extradata_;
  std::vector<Entry> entries_;
};

}  // namespace reelfeed
