// What a response means. Failures throw as a Store does.
#pragma once
#include <string>

#include "remote/http_client.hpp"

namespace reelfeed {

/// Throws for a status that is no success: TransientError for those that HTTP and S3 say to try
/// again. `detail` is added to the cause.
[[noreturn]] void throw_status(const HttpResponse& response, const std::string& detail = "");

/// Whether the status is one that range_answer() takes.
inline bool answers_range(const HttpResponse& response) {
  return response.status == 200 || response.status == 206 || response.status == 416;
}

/// Checks that the bytes are those that were asked for.
Store::Answer range_answer(const HttpRequest& request, const HttpResponse& response);

}  // namespace reelfeed
