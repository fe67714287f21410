#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "io/byte_source.hpp"

namespace reelfeed {

struct TarMember {
  std::string name;          ///< Without a leading "/" or "./".
  std::int64_t offset = -1;  ///< Of its content.
  std::int64_t size = 0;

  /// False for a symbolic link that leads to no file of the archive.
  bool is_file() const { return offset >= 0; }
};

/// The files and links of an uncompressed tar file, from its headers alone. A link has the content
/// of its target. Throws InputError, also for an archive that is cut short.
std::vector<TarMember> list_tar(const ByteSource& file);

}  // namespace reelfeed
