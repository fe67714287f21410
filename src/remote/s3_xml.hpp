// The documents that S3 answers with.
#pragma once
#include <string>
#include <string_view>

#include "reelfeed/store.hpp"

namespace reelfeed {

/// One page of ListObjectsV2, with names relative to `prefix`. Throws InputError.
Store::Page parse_s3_listing(std::string_view xml, std::string_view prefix);

/// A word such as "NoSuchKey", or nothing. The rest of an error is left alone, as it can repeat the
/// request's credentials.
std::string s3_error_code(std::string_view xml);

}  // namespace reelfeed
