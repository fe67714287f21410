#pragma once
#include <array>

namespace reelfeed {

/// An affine map of positions in a picture. (0, 0) is the top left corner of the first pixel, so
/// that pixel's centre is (0.5, 0.5).
struct CoordinateMap {
  std::array<std::array<double, 3>, 2> m{{{1, 0, 0}, {0, 1, 0}}};

  /// Takes (x, y) to (a·x + b·y + c, d·x + e·y + f).
  static CoordinateMap of(double a, double b, double c, double d, double e, double f) {
    return {{{{a, b, c}, {d, e, f}}}};
  }
  static CoordinateMap shift(double x, double y) { return of(1, 0, x, 0, 1, y); }
  static CoordinateMap scale(double x, double y) { return of(x, 0, 0, 0, y, 0); }

  /// This map, then `next`.
  CoordinateMap then(const CoordinateMap& next) const {
    CoordinateMap result;
    for (int r = 0; r < 2; ++r) {
      for (int c = 0; c < 3; ++c) {
        result.m[r][c] =
            next.m[r][0] * m[0][c] + next.m[r][1] * m[1][c] + (c == 2 ? next.m[r][2] : 0);
      }
    }
    return result;
  }

  CoordinateMap inverse() const {
    const double k = 1 / (m[0][0] * m[1][1] - m[0][1] * m[1][0]);
    return shift(-m[0][2], -m[1][2])
        .then(of(k * m[1][1], -k * m[0][1], 0, -k * m[1][0], k * m[0][0], 0));
  }

  bool operator==(const CoordinateMap&) const = default;
};

}  // namespace reelfeed
