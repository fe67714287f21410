#include "remote/aws_signature.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdint>
#include <map>
#include <new>
#include <string_view>
extern "C" {
#include <libavutil/hmac.h>
}

#include "core/digest.hpp"
#include "core/text.hpp"
#include "io/staged_file.hpp"
#include "io/url.hpp"

namespace reelfeed {
namespace {

std::string hmac_sha256(std::string_view key, std::string_view text) {
  AVHMAC* hmac = av_hmac_alloc(AV_HMAC_SHA256);
  if (!hmac) throw std::bad_alloc();
  std::array<std::uint8_t, 32> code{};
  av_hmac_calc(hmac, bytes_of_text(text).data(), text.size(), bytes_of_text(key).data(), key.size(),
               code.data(), code.size());
  av_hmac_free(hmac);
  return {code.begin(), code.end()};
}

std::string in_hex(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(bytes_of_text(bytes), ""));
}

}  // namespace

std::vector<std::string> signing_headers(const std::string& url, const AwsConfig& config,
                                         const std::string& region, std::time_t now) {
  const UrlParts parts = split_url(url);
  const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(now));
  const std::string day = time.substr(0, 8);
  const std::string no_body = in_hex(sha256(""));
  std::map<std::string, std::string> headers{
      {"host", std::string(parts.host)}, {"x-amz-content-sha256", no_body}, {"x-amz-date", time}};
  if (!config.token.empty()) headers["x-amz-security-token"] = trim(config.token);

  std::vector<std::string> lines;
  std::string names;
  std::string listed;
  for (const auto& [name, value] : headers) {
    lines.push_back(fmt::format("{}: {}", name, value));
    names += (names.empty() ? "" : ";") + name;
    listed += fmt::format("{}:{}\n", name, value);
  }
  const std::string request =
      fmt::format("GET\n{}\n{}\n{}\n{}\n{}", parts.path.empty() ? "/" : parts.path, parts.query,
                  listed, names, no_body);
  const std::string scope = fmt::format("{}/{}/s3/aws4_request", day, region);
  std::string key = "AWS4" + config.secret;
  for (const char* step : {day.c_str(), region.c_str(), "s3", "aws4_request"}) {
    key = hmac_sha256(key, step);
  }
  const std::string signature = hmac_sha256(
      key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, in_hex(sha256(request))));
  lines.push_back(fmt::format(
      "authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
      config.key_id, scope, names, in_hex(signature)));
  return lines;
}

}  // namespace reelfeed
