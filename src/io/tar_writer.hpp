#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "io/byte_source.hpp"
#include "io/staged_file.hpp"

namespace reelfeed {

/// Writes an uncompressed tar file in GNU's format. Members have no owner and no time, so the same
/// members give the same bytes. Failures to write throw OutputError.
///
/// libarchive is linked statically, and its writer would bring in all its compressors and ciphers.
class TarWriter {
 public:
  /// `file` must outlive it.
  explicit TarWriter(StagedFile& file) : file_(file) {}

  void add(const std::string& name, Bytes content);
  /// Adds `size` bytes of `from`, from `offset` on.
  void add(const std::string& name, const ByteSource& from, std::int64_t offset, std::int64_t size);
  void finish();

 private:
  void begin_member(const std::string& name, std::int64_t size);
  void write_header(std::string_view name, std::int64_t size, char type);
  /// Fills the last block of content that has this size.
  void pad(std::int64_t size);

  StagedFile& file_;
};

}  // namespace reelfeed
