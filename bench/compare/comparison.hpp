#pragma once
#include <filesystem>
#include <functional>

#include "reelfeed/report.hpp"

namespace reelfeed::bench {

struct CompareOptions {
  std::string input;
  std::string folder;
  std::string ops = "invert";
  std::string preset;
  int ranks = 0;  ///< With the master. 0 takes one for each core, and at most 8 with a GPU.
  std::string hostfile;
  bool overwrite = false;
};

struct ModeResult {
  enum class Outcome { done, skipped, failed };

  std::string name;  ///< Also of its files: NAME.mp4, NAME.log, NAME.json.
  std::string title;
  Outcome outcome = Outcome::done;
  std::string reason{};  ///< Unless it is done.
  RunReport report{};
  double seconds = 0;  ///< From launch to exit.
  double speed_up = 0;
  double psnr = 0;  ///< Against the serial video.
};

struct Comparison {
  CompareOptions options;
  std::vector<ModeResult> modes;

  /// The headings, then a row for each mode. That of a mode that is not done has two cells.
  std::vector<std::vector<std::string>> table() const;
  std::string to_text() const;
};

/// Runs the four classic programs on one input, and leaves their videos, logs and reports, a table
/// and a page in the folder. Throws Error if not even the serial run succeeds.
Comparison compare_modes(const CompareOptions& options,
                         const std::function<void(const ModeResult&)>& on_start);

/// One HTML page that needs no network. Small videos are inside it; large ones lie beside it.
std::string comparison_page(const Comparison& comparison);

}  // namespace reelfeed::bench
