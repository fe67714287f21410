#pragma once
#include <string>
#include <vector>

#include "curate/clip.hpp"
#include "curate/curation.hpp"
#include "run/statistics.hpp"

namespace reelfeed {

struct FoundRows {
  std::vector<InputRow> rows;
  std::vector<std::string> class_folders;  ///< Empty ones too.
};

/// A row for each video of the inputs and for each row of a list, in their order. With
/// `--keep-going`, what cannot be found is listed in `statistics`. Throws InputError or UsageError.
FoundRows find_rows(const Curation& curation, Statistics& statistics, const Poll& poll);

}  // namespace reelfeed
