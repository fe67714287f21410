#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "pack/set_layout.hpp"
#include "run/fingerprint.hpp"

namespace reelfeed {

/// The packed videos whose sources have gone to another folder of the set. Left in place, each
/// would be in the set twice, and perhaps under two labels.
class MovedVideos {
 public:
  /// Make it before the run, which may replace the journals that it reads. A source is known by its
  /// name, size and time, and has moved only if it is no longer in its old place.
  MovedVideos(const Settings& settings, const SetLayout& layout);

  /// Removes each that is as it was written and is now packed in its new place. Returns their
  /// names.
  std::vector<std::string> remove() const;

 private:
  struct Move {
    std::string from;
    std::string to;
    Fingerprint file;
  };

  std::filesystem::path output_;
  std::vector<Move> moves_;
};

}  // namespace reelfeed
