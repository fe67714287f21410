#pragma once
#include <deque>

#include "reelfeed/run.hpp"

namespace reelfeed::cli {

/// One line on standard error that redraws itself, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(const Progress& progress);
  /// Makes room for other output.
  void clear();

 private:
  bool enabled_;
  bool shown_ = false;
  std::deque<Progress> recent_;
};

}  // namespace reelfeed::cli
