// HTTP through libcurl, which is loaded when the first request is made.
#pragma once
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "reelfeed/store.hpp"

namespace reelfeed {

struct HttpRequest {
  std::string url;
  /// With `out`, the request is for this range, and a successful body goes there.
  std::int64_t offset = 0;
  std::span<std::uint8_t> out{};
  std::vector<std::string> headers{};
  std::string user{};  ///< Logs in with Basic.
  std::string password{};
  std::string ca_bundle{};  ///< Empty for SSL_CERT_FILE, or else the system's certificates.
};

struct HttpResponse {
  int status = 0;
  std::map<std::string, std::string> headers;  ///< By their names in lower case.
  std::string body;                            ///< If it did not go to `out`.
  std::int64_t count = 0;                      ///< Of the bytes in `out`.
  bool cut_off = false;                        ///< The body did not fit, and the rest is unread.
  std::string redirect;                        ///< The absolute URL of a Location header.

  std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

/// A failure that is transient only on a server that has worked before. On any other, the name or
/// the server is probably wrong, which the user should learn soon.
struct DoubtfulError : TransientError {
  using TransientError::TransientError;
};

/// Makes one GET request on a pooled connection, verifies TLS, and follows no redirect. If no whole
/// response comes, it throws TransientError or InputError with the cause.
HttpResponse http_get(const HttpRequest& request, const Store::Check& check);

}  // namespace reelfeed
