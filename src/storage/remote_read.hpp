// Reader::read for URLs.
#pragma once
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "reelfeed/tensor.hpp"

namespace reelfeed {

struct RemoteRead {
  std::int64_t offset = 0;
  std::optional<std::int64_t> size{};
  /// Is given the size of the object, and returns how many bytes to read and where to. It may
  /// throw.
  std::function<std::pair<std::int64_t, Tensor>(std::int64_t)> place{};
  /// Called once, with that tensor or an error. It must not throw.
  std::function<void(Tensor, const std::exception_ptr&)> done{};
};

/// Starts to read ranges of one object, with neighbours in one request.
void read_remote(const std::string& url, std::vector<RemoteRead> reads,
                 const std::stop_token& stop);

}  // namespace reelfeed
