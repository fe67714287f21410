#include "remote/http_answer.hpp"

#include <fmt/core.h>

#include <optional>
#include <string_view>

#include "core/text.hpp"

namespace reelfeed {
namespace {

struct ContentRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::int64_t size = 0;
};

/// Reads "bytes 0-99/1234".
std::optional<ContentRange> parse_content_range(std::string_view text) {
  const std::size_t dash = text.find('-');
  const std::size_t slash = text.find('/', dash);
  if (!text.starts_with("bytes ") || slash == std::string_view::npos) return std::nullopt;
  const auto first = parse_number<std::int64_t>(text.substr(6, dash - 6));
  const auto last = parse_number<std::int64_t>(text.substr(dash + 1, slash - dash - 1));
  const auto size = parse_number<std::int64_t>(text.substr(slash + 1));
  if (!first || !last || !size || *first > *last || *last >= *size) return std::nullopt;
  return ContentRange{*first, *last, *size};
}

/// A proxy may mark an ETag as weak in some responses and not in others.
std::string version_in(const HttpResponse& response) {
  const std::string tag = response.header("etag");
  if (tag.empty()) return response.header("last-modified");
  return tag.starts_with("W/") ? tag.substr(2) : tag;
}

const char* meaning_of(int status) {
  switch (status) {
    case 401: return "the server wants a login";
    case 403: return "access is denied";
    case 404:
    case 410: return "there is no such object";
    case 408: return "the request timed out";
    case 429: return "the server asks for fewer requests";
    case 503: return "the server is unavailable or asks for fewer requests";
    default: return status >= 500 ? "the server failed" : "the server refuses the request";
  }
}

}  // namespace

void throw_status(const HttpResponse& response, const std::string& detail) {
  const int status = response.status;
  const std::string cause = fmt::format("{} (HTTP {}){}", meaning_of(status), status, detail);
  if (status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505)) {
    throw TransientError(cause, parse_number<double>(response.header("retry-after")).value_or(0));
  }
  throw InputError(cause);
}

Store::Answer range_answer(const HttpRequest& request, const HttpResponse& response) {
  if (response.status == 416) return {.object_size = request.offset == 0 ? 0 : -1};
  if (response.status == 200) {
    // That is a fair answer to a range that holds the whole object. Some caches also give it now
    // and then, for an object that they do not have yet.
    if (request.offset > 0 || response.cut_off) {
      throw DoubtfulError(
          "the server ignores the Range header and sends the whole object; use one that serves "
          "ranges, or download the file");
    }
    return {response.count, response.count, version_in(response)};
  }
  const auto range = parse_content_range(response.header("content-range"));
  if (!range || range->first != request.offset || response.cut_off ||
      response.count > range->last - range->first + 1) {
    throw DoubtfulError("the server sends another range than was asked for, or does not say which");
  }
  if (response.count <= range->last - range->first) {
    throw TransientError(fmt::format("the response ends after {} of {} bytes", response.count,
                                     range->last - range->first + 1));
  }
  return {response.count, range->size, version_in(response)};
}

}  // namespace reelfeed
