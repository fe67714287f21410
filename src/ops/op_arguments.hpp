#pragma once
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/op.hpp"

namespace reelfeed {

/// What follows an operation's name, as in "224x224:bicubic:ratio=0.5..2": values in a fixed order,
/// and flags and named options in any order. Whatever does not fit throws a UsageError.
class OpArguments {
 public:
  /// `complaint` is the message of that error.
  OpArguments(std::optional<std::string_view> text, std::string complaint);

  /// These three remove what they return.
  std::optional<std::string_view> next();
  std::optional<std::string_view> option(std::string_view name);
  bool flag(std::string_view name);
  bool has_next() const { return !values_.empty(); }

  void require(bool condition) const;
  void require_all_used() const { require(values_.empty() && named_.empty()); }

  using Text = std::optional<std::string_view>;
  /// If there is no text, these return `usual`, or throw without that.
  double number(Text text, Interval allowed, std::optional<double> usual = {}) const;
  int whole(Text text, Interval allowed, std::optional<int> usual = {}) const;
  /// "A..B", or one number for both.
  Interval range(Text text, Interval allowed, Interval usual) const;
  /// "A..B", or the greatest distance from `centre`.
  Interval range_around(Text text, double centre, Interval allowed) const;
  /// "WxH", or the like with another separator.
  Size pair(Text text, char separator = 'x', int least = 1) const;
  /// "R/G/B", or one level for all three. Without text it is black.
  std::array<float, 3> colour(Text text) const;

 private:
  std::vector<std::string_view> values_;
  std::vector<std::string_view> named_;
  std::string complaint_;
};

}  // namespace reelfeed
