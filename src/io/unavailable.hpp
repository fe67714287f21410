#pragma once
#include "io/remote.hpp"
#include "io/url.hpp"

namespace reelfeed {

/// Every attempt met a fault that may pass, so another process may well get the object.
struct Unavailable : RemoteError {
  using RemoteError::RemoteError;
};

inline bool is_unavailable(const InputError& error) {
  return dynamic_cast<const Unavailable*>(&error) != nullptr;
}

/// Throws the error as that of a row of a list or table, which may have held a signed URL.
[[noreturn]] inline void throw_for_row(const std::string& row, const InputError& error) {
  if (is_unavailable(error)) throw Unavailable(row, without_secrets(error.what()));
  throw InputError(row, without_secrets(error.what()));
}

}  // namespace reelfeed
