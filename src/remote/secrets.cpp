#include "remote/secrets.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <mutex>
#include <unordered_map>

#include "core/text.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"
#include "remote/hash.hpp"

namespace reelfeed {
namespace {

/// A forked child needs the parent's, so the lock is held across a fork. They are never destroyed.
struct UrlSecrets {
  std::mutex mutex;
  std::unordered_map<std::string, std::string> queries;  ///< By name.
  std::unordered_map<std::string, std::string> logins;   ///< By origin.
};
UrlSecrets* const kUrlSecrets = new UrlSecrets;

[[maybe_unused]] const int kSecretsSurviveForks =
    pthread_atfork([] { kUrlSecrets->mutex.lock(); }, [] { kUrlSecrets->mutex.unlock(); },
                   [] { kUrlSecrets->mutex.unlock(); });

/// The parameters that say which object is meant: all but those with which S3, CloudFront, Google
/// Cloud Storage and Azure sign a URL, as those change whenever it is signed again.
std::string naming_parameters(std::string_view query) {
  const bool azure = query.starts_with("sig=") || query.find("&sig=") != std::string_view::npos;
  std::string kept;
  for (const std::string_view parameter : split(query, '&')) {
    const std::string key = lower_case(parameter.substr(0, parameter.find('=')));
    const bool signs =
        key.starts_with("x-amz-") || key.starts_with("x-goog-") ||
        is_one_of(key, " signature expires awsaccesskeyid googleaccessid key-pair-id policy ") ||
        (azure && is_one_of(key,
                            " sig sv ss srt sr sp se st spr sip si sdd skoid sktid skt ske sks "
                            "skv "));
    if (!signs && !parameter.empty()) (kept += parameter) += '&';
  }
  return kept;
}

/// A hash of the query stands in a name's login, as in "https://~0123456789abcdef@host/get".
bool is_query_tag(std::string_view login) {
  return login.size() == 17 && login[0] == '~' &&
         login.find_first_not_of("0123456789abcdef", 1) == std::string_view::npos;
}

}  // namespace

std::string admit_url(const std::string& name) {
  const UrlParts parts = split_url(name);
  if (parts.scheme.empty()) return name;
  if (!parts.is_http()) return parts.origin() + std::string(parts.path);
  const bool tagged = is_query_tag(parts.login);
  const std::string naming = naming_parameters(parts.query);
  std::string tag = tagged ? std::string(parts.login) + '@' : "";
  if (!naming.empty()) tag = fmt::format("~{:016x}@", strong_hash(naming)[0]);
  std::string admitted = fmt::format("{}://{}{}{}", parts.scheme, tag, parts.host, parts.path);
  const std::lock_guard lock(kUrlSecrets->mutex);
  if (!parts.login.empty() && !tagged) kUrlSecrets->logins[parts.origin()] = parts.login;
  if (parts.query.empty()) return admitted;
  kUrlSecrets->queries[admitted] = parts.query;
  // A member is read from its tar file.
  if (const std::size_t tar = lower_case(parts.path).find(".tar/"); tar != std::string::npos) {
    kUrlSecrets->queries[admitted.substr(0, admitted.size() - parts.path.size() + tar + 4)] =
        parts.query;
  }
  return admitted;
}

bool has_query(const std::string& name) {
  if (!is_url(name)) return false;
  const std::lock_guard lock(kUrlSecrets->mutex);
  return kUrlSecrets->queries.contains(name);
}

HttpTarget target_of(const std::string& name) {
  // A browser sends these as they are, and encodes the rest, such as spaces and other scripts.
  constexpr std::string_view kAllowedInUrl = "%/:?@!$&'()*+,;=[]";
  const UrlParts parts = split_url(name);
  std::string rest(parts.path);
  HttpTarget target;
  const std::lock_guard lock(kUrlSecrets->mutex);
  if (const auto query = kUrlSecrets->queries.find(name); query != kUrlSecrets->queries.end()) {
    rest += '?' + query->second;
  }
  target.url = parts.origin() + percent_encode(rest, kAllowedInUrl);
  if (const auto login = kUrlSecrets->logins.find(parts.origin());
      login != kUrlSecrets->logins.end()) {
    target.login = login->second;
  }
  return target;
}

}  // namespace reelfeed
