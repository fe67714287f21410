// The files of a data set that are no videos: lists, tables, labels, captions.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "core/cancel_token.hpp"
#include "pack/derived_files.hpp"
#include "pack/set_layout.hpp"

namespace reelfeed {

struct CopiedFiles {
  std::int64_t count = 0;
  std::vector<std::string> warnings;
  std::vector<std::string> failures;  ///< One for each file that could not be read.
};

/// Copies those that are new or have changed into `output`, and makes all folders, since an empty
/// one is a class too. Hidden files, compressed archives and unfinished downloads are left out.
CopiedFiles copy_other_files(const SetLayout& layout, const std::filesystem::path& output,
                             DerivedFiles& derived, CancelToken& cancel);

}  // namespace reelfeed
