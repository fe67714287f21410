#pragma once
#include <mutex>
#include <string>
#include <utility>

#include "reelfeed/store.hpp"
#include "remote/http_client.hpp"

namespace reelfeed {

/// Serves the s3:// URLs of one bucket.
class S3Store final : public Store {
 public:
  explicit S3Store(std::string bucket) : bucket_(std::move(bucket)) {}

  Answer read(const std::string& url, std::int64_t offset, std::span<std::uint8_t> out,
              const Check& check) override;
  Page list(const std::string& folder, bool recursive, const std::string& page,
            const Check& check) override;
  std::string identity(const std::string& url) override;

 private:
  /// `request.url` is relative to the bucket. Throws unless the status is one of answers_range().
  HttpResponse send(HttpRequest request, const Check& check);

  const std::string bucket_;
  std::mutex mutex_;
  std::string region_;  ///< Set once the server has named another one than the settings do.
};

}  // namespace reelfeed
