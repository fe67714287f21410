#include "remote/aws_config.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <memory>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "io/folder.hpp"
#include "io/list_file.hpp"
#include "io/url.hpp"
#include "reelfeed/error.hpp"
#include "remote/settings.hpp"

namespace reelfeed {
namespace {

using AwsSettings = AwsSections::mapped_type;

AwsSections read_aws_file(const char* variable, const char* usual) {
  std::string file = first_variable({variable});
  if (file.empty()) file = usual;
  if (file.starts_with("~/")) file.replace(0, 1, first_variable({"HOME"}));
  return FileStamp::of(file).size > 0 ? parse_aws_file(read_text_file(file)) : AwsSections();
}

std::string either(const std::string& first, const std::string& second) {
  return first.empty() ? second : first;
}

/// Runs a profile's credential_process, which prints them as JSON.
void ask_credential_process(const std::string& command, AwsConfig& config) {
  constexpr std::size_t kMostBytes = 64 << 10;
  std::string text(kMostBytes, '\0');
  // NOLINTNEXTLINE(cert-env33-c): the user's own profile names this command.
  FILE* output = popen(command.c_str(), "re");
  if (output) text.resize(std::fread(text.data(), 1, text.size(), output));
  const bool succeeded = output && pclose(output) == 0;
  const auto answer = nlohmann::json::parse(text, nullptr, false);
  const auto field = [&](const char* name) {
    return answer.contains(name) && answer[name].is_string() ? answer[name].get<std::string>() : "";
  };
  config.key_id = field("AccessKeyId");
  config.secret = field("SecretAccessKey");
  config.token = field("SessionToken");
  if (!succeeded || config.key_id.empty()) {
    throw UsageError(fmt::format("the credential_process of {} gave no keys", config.origin));
  }
}

void find_credentials(AwsSettings& profile, const std::string& name, AwsConfig& config) {
  config.key_id = first_variable({"AWS_ACCESS_KEY_ID"});
  config.secret = first_variable({"AWS_SECRET_ACCESS_KEY"});
  if (!config.key_id.empty() || !config.secret.empty()) {
    config.token = first_variable({"AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"});
    config.origin = "the environment";
    return;
  }
  config.origin = fmt::format("the AWS profile '{}'", name);
  for (const char* setting : {"role_arn", "sso_session", "sso_start_url"}) {
    if (!profile.contains(setting)) continue;
    throw UsageError(
        fmt::format("{} has {}, which needs AWS's own tools; run eval \"$(aws configure "
                    "export-credentials --format env)\", or use storage=",
                    config.origin, setting));
  }
  config.key_id = profile["aws_access_key_id"];
  config.secret = profile["aws_secret_access_key"];
  config.token = profile["aws_session_token"];
  if (config.key_id.empty() && !profile["credential_process"].empty()) {
    ask_credential_process(profile["credential_process"], config);
  }
}

}  // namespace

AwsSections parse_aws_file(std::string_view text) {
  AwsSections sections;
  AwsSettings* section = nullptr;
  std::string parent;  // The setting without a value that indented ones belong to.
  std::size_t parent_indent = 0;
  for (const std::string_view raw : split_lines(text)) {
    const std::string_view line = trim(raw);
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line[0] == '[') {
      std::string_view name = trim(line.substr(1, line.find(']') - 1));
      const std::size_t space = name.find_first_of(" \t");
      section = &sections[space == std::string_view::npos
                              ? std::string(name)
                              : fmt::format("{} {}", name.substr(0, space),
                                            unquote(trim(name.substr(space))))];
      parent.clear();
      continue;
    }
    const std::size_t sign = line.find_first_of("=:");
    if (!section || sign == std::string_view::npos) continue;
    const std::string key = lower_case(trim(line.substr(0, sign)));
    const std::string_view value = trim(line.substr(sign + 1));
    const std::size_t indent = raw.find_first_not_of(" \t");
    if (!parent.empty() && indent > parent_indent) {
      (*section)[parent + key] = value;
      continue;
    }
    parent = value.empty() ? key + '.' : "";
    parent_indent = indent;
    if (!value.empty()) (*section)[key] = value;
  }
  return sections;
}

std::string aws_environment() {
  std::string values;
  for (const char* name :
       {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN",
        "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE",
        "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL",
        "AWS_CA_BUNDLE", "AWS_NO_SIGN_REQUEST", "HOME"}) {
    values += first_variable({name}) + '\n';
  }
  return values;
}

AwsConfig load_aws_config() {
  const std::string chosen = first_variable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"});
  const std::string name = either(chosen, "default");
  AwsSections files = read_aws_file("AWS_CONFIG_FILE", "~/.aws/config");
  // The credentials file wins over the config file.
  AwsSettings profile = read_aws_file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")[name];
  const bool known = !profile.empty() || files.contains("profile " + name) || name == "default";
  if (!known) throw UsageError(fmt::format("there is no AWS profile '{}'", name));
  profile.merge(files["profile " + name]);
  if (name == "default") profile.merge(files[name]);

  AwsConfig config;
  if (!is_one_of(lower_case(first_variable({"AWS_NO_SIGN_REQUEST"})), " 1 true yes ")) {
    find_credentials(profile, name, config);
  }
  if (config.key_id.empty() != config.secret.empty()) {
    throw UsageError(config.origin + " has only one of an access key's ID and its secret");
  }
  if ((config.key_id + config.token).find_first_of("\r\n") != std::string::npos) {
    throw UsageError(config.origin + " has a line break in its access key or session token");
  }
  config.region = either(first_variable({"AWS_REGION", "AWS_DEFAULT_REGION"}),
                         either(profile["region"], "us-east-1"));
  config.endpoint = either(
      first_variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}),
      either(files["services " + profile["services"]]["s3.endpoint_url"], profile["endpoint_url"]));
  if (!config.endpoint.empty() && !split_url(config.endpoint).is_http()) {
    throw UsageError("the S3 endpoint must start with https:// or http://");
  }
  config.addressing_style = profile["s3.addressing_style"];
  config.ca_bundle = either(first_variable({"AWS_CA_BUNDLE"}), profile["ca_bundle"]);
  return config;
}

std::string bucket_url(const AwsConfig& config, const std::string& bucket,
                       const std::string& region) {
  const std::string endpoint = either(
      config.endpoint,
      fmt::format("https://s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : ""));
  const UrlParts parts = split_url(endpoint);
  const std::string_view path = parts.path.substr(0, parts.path.find_last_not_of('/') + 1);
  // The certificate does not cover a host name with a dot in the bucket's part.
  const bool fits_host =
      bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  const bool in_host = config.addressing_style == "virtual" ||
                       (config.endpoint.empty() && config.addressing_style != "path");
  return fits_host && in_host
             ? fmt::format("{}://{}.{}{}/", parts.scheme, bucket, parts.host, path)
             : fmt::format("{}{}/{}/", parts.origin(), path, percent_encode(bucket));
}

}  // namespace reelfeed
