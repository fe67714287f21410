#include "remote/s3_store.hpp"

#include <fmt/core.h>

#include <memory>

#include "core/per_process.hpp"
#include "core/text.hpp"
#include "core/trace.hpp"
#include "io/url.hpp"
#include "remote/aws_config.hpp"
#include "remote/aws_signature.hpp"
#include "remote/http_answer.hpp"
#include "remote/s3_xml.hpp"

namespace reelfeed {
namespace {

/// The settings are read again from time to time, as other programs renew temporary keys in the
/// files.
class CurrentAwsConfig {
 public:
  static constexpr double kUsualAgeSeconds = 300;

  std::shared_ptr<const AwsConfig> get(double most_age_seconds = kUsualAgeSeconds) {
    std::string environment = aws_environment();
    const std::lock_guard lock(mutex_);
    if (!config_ || environment != environment_ || seconds_since(loaded_) > most_age_seconds) {
      config_ = std::make_shared<const AwsConfig>(load_aws_config());
      environment_ = std::move(environment);
      loaded_ = Clock::now();
    }
    return config_;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const AwsConfig> config_;
  std::string environment_;
  Clock::time_point loaded_;
};

std::string key_in(const std::string& url) {
  const std::string_view path = split_url(url).path;
  return std::string(path.substr(path.empty() ? 0 : 1));
}

/// A region becomes part of a host name, so a server must not be able to put a domain in it.
bool is_region(std::string_view text) {
  return !text.empty() && text.size() < 64 &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

[[noreturn]] void throw_s3_error(const HttpResponse& response, const AwsConfig& config) {
  const std::string code = s3_error_code(response.body);
  std::string detail = code.empty() ? "" : ": " + code;
  if (is_one_of(code, " RequestTimeout SlowDown InternalError Throttling ") &&
      response.status < 500) {
    throw TransientError("the server asks for another attempt" + detail);
  }
  if (response.status / 100 == 3) {
    detail += "; it redirects, and credentials go only to their own endpoint";
  } else if (response.status == 403 || response.status == 401 || code == "ExpiredToken") {
    detail += config.key_id.empty()
                  ? "; the request was not signed, so set AWS_ACCESS_KEY_ID and "
                    "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or use storage= for an instance's role"
                  : "; the credentials are from " + config.origin;
  }
  throw_status(response, detail);
}

}  // namespace

HttpResponse S3Store::send(HttpRequest request, const Check& check) {
  constexpr int kMostCorrections = 2;
  auto& current = per_process<CurrentAwsConfig>();
  auto config = current.get();
  const std::string relative = request.url;
  for (int corrections = 0;; ++corrections) {
    std::unique_lock lock(mutex_);
    const std::string region = region_.empty() ? config->region : region_;
    lock.unlock();
    request.url = bucket_url(*config, bucket_, region) + relative;
    request.ca_bundle = config->ca_bundle;
    request.headers.clear();
    if (!config->key_id.empty()) {
      request.headers = signing_headers(request.url, *config, region, std::time(nullptr));
    }
    HttpResponse response = http_get(request, check);
    if (answers_range(response)) return response;
    if (corrections == kMostCorrections || response.status > 403) throw_s3_error(response, *config);

    if (const std::string named = response.header("x-amz-bucket-region");
        is_region(named) && named != region) {
      lock.lock();
      region_ = named;
      continue;
    }
    const auto renewed = current.get(1);
    if (renewed->key_id == config->key_id && renewed->token == config->token) {
      throw_s3_error(response, *config);
    }
    config = renewed;
  }
}

// Paths and queries are written in the canonical form that signing_headers() needs.
Store::Answer S3Store::read(const std::string& url, std::int64_t offset,
                            std::span<std::uint8_t> out, const Check& check) {
  const std::string key = key_in(url);
  if (key.empty()) throw InputError("is a bucket, where an object is expected");
  const HttpRequest request{percent_encode(key, "/"), offset, out};
  return range_answer(request, send(request, check));
}

Store::Page S3Store::list(const std::string& folder, bool recursive, const std::string& page,
                          const Check& check) {
  const std::string prefix = key_in(folder);
  const std::string query =
      fmt::format("?{}{}encoding-type=url&list-type=2&prefix={}",
                  page.empty() ? "" : "continuation-token=" + percent_encode(page) + "&",
                  recursive ? "" : "delimiter=%2F&", percent_encode(prefix));
  const HttpResponse response = send({query}, check);
  if (response.cut_off) throw InputError("a page of the server's listing is over 64 MiB");
  return parse_s3_listing(response.body, prefix);
}

std::string S3Store::identity(const std::string& url) {
  return without_secrets(per_process<CurrentAwsConfig>().get()->endpoint) + " " + url;
}

}  // namespace reelfeed
