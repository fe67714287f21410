#pragma once
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "input/sources.hpp"
#include "reelfeed/error.hpp"
#include "reelfeed/loader_options.hpp"

namespace reelfeed {

/// The videos of a data set, with their labels.
struct Catalog {
  std::vector<Source> entries;
  std::vector<std::string> classes;
  std::vector<std::int64_t> clip_files{};  ///< The entry of each of the options' own clips.
  std::vector<std::string> notes{};        ///< What was left out, and what has no label.
};

/// Expands a loader's inputs. It touches no file that is named like a video. A tar file, subfolder
/// or line of a list that cannot be read goes to `on_bad`, which may throw; other failures throw
/// InputError or UsageError.
Catalog make_catalog(const LoaderOptions& options, const Poll& poll,
                     const std::function<void(const std::string&, const InputError&)>& on_bad);

}  // namespace reelfeed
