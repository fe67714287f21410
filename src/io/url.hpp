// URLs as text. Nothing here makes a request.
#pragma once
#include <string>
#include <string_view>

namespace reelfeed {

/// Only an HTTP URL has a login or a query, and percent-encoding. In any other, all that follows
/// the bucket is the key, letter for letter.
struct UrlParts {
  std::string scheme;  ///< In lower case. It is empty if the name is no URL.
  std::string_view login{};
  std::string_view host{};  ///< With its port, or the bucket.
  std::string_view path{};  ///< Empty, or with its leading "/".
  std::string_view query{};

  bool is_http() const { return scheme == "http" || scheme == "https"; }
  std::string origin() const { return scheme + "://" + std::string(host); }
};

/// Whether the name starts with a scheme and "://".
bool is_url(std::string_view name);
UrlParts split_url(std::string_view name);

/// Encodes every byte but letters, digits, "-._~" and those in `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = "");
std::string percent_decode(std::string_view text);

/// The name of a file, given relative to a folder that may be a URL. A name that is absolute or a
/// URL itself stays as it is.
std::string join_name(const std::string& folder, const std::string& name);

/// Whether `url` is `prefix` or lies below it as below a folder, with no ".." that leads out again.
/// Logins and queries do not count.
bool lies_under(std::string_view url, std::string_view prefix);

/// The text without the login and the query of any HTTP URL in it.
std::string without_secrets(std::string_view text);

}  // namespace reelfeed
