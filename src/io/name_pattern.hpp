#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace reelfeed {

/// A file name with one number in it, such as `frame_%04d.jpg`. `%%` is a percent sign.
class NamePattern {
 public:
  /// Nothing unless `text` has exactly one `%d` or `%0Nd`.
  static std::optional<NamePattern> parse(std::string_view text);

  /// What comes before the number.
  const std::string& prefix() const { return prefix_; }
  std::string name(std::int64_t number) const;
  /// The number for which name() gives `file_name`, if there is one.
  std::optional<std::int64_t> number(std::string_view file_name) const;

 private:
  std::string prefix_;
  std::string suffix_;
  int digits_ = 1;
};

}  // namespace reelfeed
