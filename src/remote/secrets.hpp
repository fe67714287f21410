// The logins and queries that admit_url() has taken out of HTTP URLs. No name holds them, so no
// error, report, journal, state or cache can.
#pragma once
#include <string>

namespace reelfeed {

struct HttpTarget {
  std::string url;    ///< As it is sent: encoded, and with its query.
  std::string login;  ///< "user:password", or empty.
};

HttpTarget target_of(const std::string& name);

}  // namespace reelfeed
