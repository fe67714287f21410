#pragma once
#include <functional>
#include <optional>

#include "io/byte_source.hpp"
#include "media/bitstream.hpp"

namespace reelfeed {

/// Reads parts of a file for the index. Each result is padded as FFmpeg needs, is shorter than
/// asked for if the file is, and lasts until the next call.
class SampleReader {
 public:
  explicit SampleReader(const ByteSource& file) : file_(file) {}

  Bytes read(std::int64_t position, std::size_t size);

  /// Demuxers give the position of a packet's container header. This is that of its `content`, if
  /// that follows closely and in one piece. Spans can then be read without a demuxer.
  std::optional<std::int64_t> locate(std::int64_t header, Bytes content);

  /// A packet with the headers of the MP4 sample at `position`, and little of the rest. It has
  /// enough of each slice for Bitstream or, if `for_parser`, the slice's whole header.
  Bytes read_headers(std::int64_t position, std::size_t size, const Bitstream& bitstream,
                     bool for_parser = false);

  /// If set, it is told the position of each read first.
  std::function<void(std::int64_t)> before_read;

 private:
  const ByteSource& file_;
  std::vector<std::uint8_t> buffer_;
  std::vector<std::uint8_t> outline_;
};

}  // namespace reelfeed
