// Writes and reads a Loader's position as the JSON that users store; see docs/formats.md.
#pragma once
#include <map>
#include <string>

#include "input/catalog.hpp"
#include "plan/epoch.hpp"

namespace reelfeed {

class StateFormat {
 public:
  /// `sampler` must outlive it, and its layout may change.
  StateFormat(const LoaderOptions& options, const Catalog& catalog, const SamplerConfig& sampler);

  std::string write(const Position& position) const;
  /// Throws UsageError if the text is not a loader state, or is the state of other clips.
  Position read(const std::string& text) const;

 private:
  const SamplerConfig& sampler_;
  std::map<std::string, std::string> identity_;
  int version_ = 1;  ///< The lowest that can hold this identity.
};

}  // namespace reelfeed
