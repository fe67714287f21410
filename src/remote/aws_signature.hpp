// AWS Signature Version 4, for GET requests to S3. libcurl's own signer is not used: 8.14 signs
// "+" in a query as a space, and the tokens of paged listings are full of them.
#pragma once
#include <ctime>
#include <string>
#include <vector>

#include "remote/aws_config.hpp"

namespace reelfeed {

/// The header lines that sign the request. The URL must be in canonical form: all but the
/// unreserved characters are percent-encoded, and the parameters are in order.
std::vector<std::string> signing_headers(const std::string& url, const AwsConfig& config,
                                         const std::string& region, std::time_t now);

}  // namespace reelfeed
