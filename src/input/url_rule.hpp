#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace reelfeed {

/// What the rows of a list or table may name. Whoever wrote it must not be able to make reelfeed
/// ask a server, or read a local file, that the caller did not mean.
class UrlRule {
 public:
  /// `folder` holds the list. URLs are allowed under it, under `prefixes`, and under those that
  /// REELFEED_URL_PREFIXES names. `own_start` is what the caller has put before every name, as with
  /// a template; the folder in that is allowed too, even a local one.
  UrlRule(std::string folder, std::span<const std::string> prefixes,
          const std::string& own_start = {});

  /// The URL that a row's name stands for, or nothing if that is a local file. Throws InputError if
  /// it is not allowed.
  std::optional<std::string> resolve(const std::string& name) const;

 private:
  std::string folder_;
  std::string own_folder_;
  std::vector<std::string> prefixes_;
};

}  // namespace reelfeed
