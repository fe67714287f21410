#pragma once
#include <vector>

#include "core/random.hpp"
#include "ops/op.hpp"

namespace reelfeed {

/// A part of a picture. It is empty if an operation has found none.
struct Window {
  Size corner{};
  Size size{};

  bool operator==(const Window&) const = default;
};

/// The windows that the cameras of one view have drawn for crops and erasing. Equal random numbers
/// alone would give unrelated windows in pictures of different sizes, and leave the cameras at
/// different places in those numbers.
class SharedWindows {
 public:
  struct Draw {
    Op::Kind kind;
    std::vector<Interval> ranges;
    Random before;
    Random after;
    Size picture;
    double shape;  ///< The picture's display aspect ratio.
    Window window;

    bool operator==(const Draw&) const = default;
  };

  /// `own`, with its window and its later numbers changed to agree with earlier cameras.
  Draw agree(Draw own);

  bool empty() const { return draws_.empty(); }
  bool operator==(const SharedWindows&) const = default;

 private:
  std::vector<Draw> draws_;
};

}  // namespace reelfeed
