#include "remote/http_store.hpp"

#include <algorithm>

#include "io/url.hpp"
#include "remote/http_answer.hpp"
#include "remote/secrets.hpp"

namespace reelfeed {

Store::Answer HttpStore::read(const std::string& url, std::int64_t offset,
                              std::span<std::uint8_t> out, const Check& check) {
  constexpr int kMostRedirects = 10;
  const auto [first_url, login] = target_of(url);
  const std::size_t colon = std::min(login.find(':'), login.size());
  HttpRequest request{.url = first_url,
                      .offset = offset,
                      .out = out,
                      .user = percent_decode(login.substr(0, colon)),
                      .password = percent_decode(login.substr(std::min(colon + 1, login.size())))};
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    const HttpResponse response = http_get(request, check);
    if (answers_range(response)) return range_answer(request, response);
    if (response.status / 100 != 3 || response.redirect.empty()) {
      const bool was_signed = response.status == 403 && !split_url(first_url).query.empty();
      throw_status(response, was_signed ? "; if the URL is signed, it may have expired" : "");
    }
    const UrlParts next = split_url(response.redirect);
    if (!next.is_http() || (next.scheme == "http" && request.url.starts_with("https"))) {
      throw InputError(next.is_http() ? "the server redirects from HTTPS to plain HTTP"
                                      : "the server redirects to something other than HTTP");
    }
    request = {.url = response.redirect, .offset = offset, .out = out};  // Without the login.
  }
  throw InputError("the server redirects without end");
}

Store::Page HttpStore::list(const std::string& /*folder*/, bool /*recursive*/,
                            const std::string& /*page*/, const Check& /*check*/) {
  throw InputError("a web server's folders cannot be listed; name the videos, or a list of them");
}

}  // namespace reelfeed
