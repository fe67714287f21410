#include "remote/secrets.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <mutex>
#include <unordered_map>

#include "core/digest.hpp"
#include "core/text.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"

namespace reelfeed {
namespace {

/// A forked child needs the parent's, so the lock is held across a fork. They are never destroyed.
struct UrlSecrets {
  struct Login {
    std::string text;
    std::string given_for;  ///< The name that it came with.
  };

  std::mutex mutex;
  std::unordered_map<std::string, std::string> queries;  ///< By name.
  /// By name, and for what lies beside that by folder and by origin.
  std::unordered_map<std::string, Login> logins;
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

/// A folder or origin keeps the first login that it gets, so a row of a list cannot replace the
/// caller's. Only the same name can, as when a password is corrected.
void keep_login(const UrlParts& parts) {
  const std::string name = parts.origin() + std::string(parts.path);
  const UrlSecrets::Login login{std::string(parts.login), name};
  kUrlSecrets->logins[name] = login;
  if (parts.path.empty()) return;
  for (const std::string& place : {name.substr(0, name.rfind('/')), parts.origin()}) {
    UrlSecrets::Login& kept = kUrlSecrets->logins.try_emplace(place, login).first->second;
    if (kept.given_for == name) kept = login;
  }
}

std::string login_for(const UrlParts& parts) {
  for (std::string_view path = parts.path;; path = path.substr(0, path.rfind('/'))) {
    const auto found = kUrlSecrets->logins.find(parts.origin() + std::string(path));
    if (found != kUrlSecrets->logins.end()) return found->second.text;
    if (path.empty()) return {};
  }
}

}  // namespace

std::string admit_url(const std::string& name) {
  // As a file's name, a pasted URL would be printed whole.
  const UrlParts parts =
      split_url(split_url(trim(name)).is_http() ? trim(name) : std::string_view(name));
  if (parts.scheme.empty()) return name;
  if (parts.scheme == "s3" && parts.host.find_first_of(":@") != std::string_view::npos) {
    throw InputError(
        "an s3:// URL starts with its bucket, and cannot hold keys or a server; set "
        "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY or AWS_ENDPOINT_URL");
  }
  if (!parts.is_http()) return parts.origin() + std::string(parts.path);
  const bool tagged = is_query_tag(parts.login);
  const std::string naming = naming_parameters(parts.query);
  std::string tag = tagged ? std::string(parts.login) + '@' : "";
  if (!naming.empty()) tag = fmt::format("~{:016x}@", strong_hash(naming)[0]);
  std::string admitted = fmt::format("{}://{}{}{}", parts.scheme, tag, parts.host, parts.path);
  const std::lock_guard lock(kUrlSecrets->mutex);
  if (!parts.login.empty() && !tagged) keep_login(parts);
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
  if (is_query_tag(split_url(name).login)) return true;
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
  } else if (is_query_tag(parts.login)) {
    // Without it, the server may well give another video.
    throw InputError("this name stands for a URL with a query, which is not stored; give that URL");
  }
  target.url = parts.origin() + percent_encode(rest, kAllowedInUrl);
  target.login = login_for(parts);
  return target;
}

}  // namespace reelfeed
