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
  std::vector<std::string> cameras{};      ///< Their names; empty if a sample is just one video.
  std::vector<double> weights{};           ///< Empty, or one for each row.

  std::int64_t rows() const { return std::ssize(entries); }
  const Source& source(std::int64_t row, std::size_t /*camera*/ = 0) const { return entries[row]; }
  std::string name(std::int64_t row, std::size_t /*camera*/ = 0) const { return entries[row].name; }
  std::int64_t label(std::int64_t row) const { return entries[row].class_number; }
  double offset(std::int64_t /*row*/, std::size_t /*camera*/) const { return 0; }
  std::string row_name(std::int64_t /*row*/) const { return {}; }
};

/// Expands a loader's inputs. It touches no file that is named like a video. A tar file, subfolder
/// or line of a list that cannot be read goes to `on_bad`, which may throw; other failures throw
/// InputError or UsageError.
Catalog make_catalog(const LoaderOptions& options, const Poll& poll,
                     const std::function<void(const std::string&, const InputError&)>& on_bad);

}  // namespace reelfeed
