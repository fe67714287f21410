// Writes and reads a Loader's position as the JSON that users store; see docs/formats.md.
#pragma once
#include <map>
#include <string>

#include "input/catalog.hpp"
#include "plan/clips.hpp"
#include "plan/epoch.hpp"

namespace reelfeed {

class StateFormat {
 public:
  /// `sampler` must outlive it, and its layout and number of clips may change.
  StateFormat(const LoaderOptions& options, const Catalog& catalog, const SamplerConfig& sampler);

  std::string write(const Position& position, Rounding rounding) const;
  /// With which the clips of this state were counted.
  Rounding rounding_of(const std::string& text) const;
  /// Throws UsageError if the text is not a loader state, or is the state of other clips.
  Position read(const std::string& text) const;

 private:
  std::map<std::string, std::string> identity(Rounding rounding) const;

  const SamplerConfig& sampler_;
  std::map<std::string, std::string> identity_;
  bool has_times_ = false;        ///< With `fps`, or where a row has a start or an end in seconds.
  bool has_new_options_ = false;  ///< Version 1 cannot hold `identity_`.
};

}  // namespace reelfeed
