#pragma once
#include <filesystem>
#include <stdexcept>
#include <string>

namespace reelfeed {

/// Base of all that reelfeed throws. `what()` is one line, fit to show to a user.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The request is wrong, whatever the files hold: an unknown operation, flags that conflict.
struct UsageError : Error {
  using Error::Error;
};

/// An input is missing, unreadable, damaged or not a video.
struct InputError : Error {
  using Error::Error;
  InputError(const std::filesystem::path& file, const std::string& cause)
      : Error(file.string() + ": " + cause) {}
};

/// An output exists already or cannot be written.
struct OutputError : Error {
  using Error::Error;
  OutputError(const std::filesystem::path& file, const std::string& cause)
      : Error(file.string() + ": " + cause) {}
};

/// The GPU or one of NVIDIA's libraries is missing, or failed.
struct DeviceError : Error {
  using Error::Error;
};

/// The caller asked the work to stop.
struct Cancelled : Error {
  Cancelled() : Error("interrupted") {}
};

}  // namespace reelfeed
