#include "input/url_rule.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "core/text.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// Joins a relative name to a remote folder, and resolves "." and "..".
std::string in_remote_folder(const std::string& given, const std::string& name) {
  // The hash of the list's own query does not belong to its rows.
  const UrlParts parts = split_url(given);
  std::string folder = parts.origin() + std::string(parts.path);
  std::string rest = std::filesystem::path(name).lexically_normal();
  for (; rest.starts_with("../") && split_url(folder).path.size() > 1; rest.erase(0, 3)) {
    folder.erase(folder.rfind('/', folder.size() - 2));
  }
  return join_name(folder, rest);
}

/// A list names "gs://b/a.mp4" what the caller's store calls "gs+1://b/a.mp4".
std::string in_store_of(const std::string& prefix, const std::string& url) {
  const std::string own = split_url(url).scheme;
  const std::string store = split_url(prefix).scheme;
  return store.starts_with(own + '+') ? store + url.substr(own.size()) : url;
}

}  // namespace

UrlRule::UrlRule(std::string folder, std::span<const std::string> prefixes,
                 const std::string& own_start)
    : folder_(std::move(folder)),
      own_folder_(own_start.substr(0, own_start.rfind('/') + 1)),
      prefixes_(prefixes.begin(), prefixes.end()) {
  // A start that ends inside the name of a host allows none.
  if (is_url(own_start) && (!own_folder_.ends_with("://") || own_folder_ == own_start)) {
    prefixes_.push_back(own_folder_);
  }
  if (is_url(folder_)) prefixes_.push_back(folder_);
  const char* given = std::getenv("REELFEED_URL_PREFIXES");
  for (const std::string_view prefix : split(given ? given : "", ',')) {
    prefixes_.emplace_back(trim(prefix));
  }
}

std::optional<std::string> UrlRule::resolve(const std::string& name) const {
  if (const std::string_view plain = trim(name); plain != name && split_url(plain).is_http()) {
    return resolve(std::string(plain));
  }
  if (!is_url(name) && !is_url(folder_)) return std::nullopt;
  if (name.starts_with('/')) {
    if (own_folder_.starts_with('/') && lies_under("file://" + name, "file://" + own_folder_))
      return std::nullopt;
    throw InputError(name, "a remote list cannot name a local file");
  }
  const std::string url = is_url(name) ? name : in_remote_folder(folder_, name);
  for (const std::string& prefix : prefixes_) {
    if (const std::string own = in_store_of(prefix, url); lies_under(own, prefix)) {
      return admit_url(own);
    }
  }
  const UrlParts parts = split_url(url);
  if (!parts.is_http()) admit_url(url);  // Refuses one with keys in it, without showing them.
  throw InputError(parts.origin() + std::string(parts.path),
                   fmt::format("a URL in a list is followed only under a prefix that you allow, "
                               "as with url_prefix=\"{0}/\" or REELFEED_URL_PREFIXES={0}/",
                               parts.origin()));
}

}  // namespace reelfeed
