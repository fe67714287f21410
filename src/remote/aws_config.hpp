// Credentials, region and endpoint, from where AWS's own tools take them. Instance metadata is
// never asked.
#pragma once
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace reelfeed {

/// The settings of each section of an AWS config or credentials file. A setting that is indented
/// below "s3 =" is called "s3.NAME".
using AwsSections = std::map<std::string, std::map<std::string, std::string>>;

/// Lines that mean nothing are skipped.
AwsSections parse_aws_file(std::string_view text);

struct AwsConfig {
  std::string key_id;  ///< Empty if there are no credentials, and requests are not signed.
  std::string secret;
  std::string token;
  std::string origin;  ///< Where the credentials are from, for messages.
  std::string region;
  std::string endpoint;  ///< Empty for AWS's own.
  std::string addressing_style;
  std::string ca_bundle;
};

/// Throws UsageError, which never shows a secret.
AwsConfig load_aws_config();
/// A text that changes whenever a variable does that load_aws_config() reads.
std::string aws_environment();

/// The URL of a bucket's root, with its "/" at the end.
std::string bucket_url(const AwsConfig& config, const std::string& bucket,
                       const std::string& region);

}  // namespace reelfeed
