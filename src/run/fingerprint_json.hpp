// A fingerprint as the journal stores it.
#pragma once
#include <nlohmann/json.hpp>

#include "run/fingerprint.hpp"

namespace reelfeed {

inline nlohmann::json fingerprint_json(const Fingerprint& file) {
  return {file.size, file.status, file.content};
}

inline Fingerprint fingerprint_of(const nlohmann::json& file) {
  return {file.at(0), file.at(1), file.at(2)};
}

}  // namespace reelfeed
