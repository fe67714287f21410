#pragma once
#include "reelfeed/store.hpp"

namespace reelfeed {

/// Serves http:// and https://.
class HttpStore final : public Store {
 public:
  Answer read(const std::string& url, std::int64_t offset, std::span<std::uint8_t> out,
              const Check& check) override;
  Page list(const std::string& folder, bool recursive, const std::string& page,
            const Check& check) override;
  std::string identity(const std::string& url) override { return url; }
};

}  // namespace reelfeed
