#pragma once
#include <atomic>

#include "engine/delivery.hpp"
#include "engine/helpers.hpp"

namespace reelfeed {

/// What the tasks of one process share.
struct Workshop {
  const Settings& settings;
  Backend& backend;
  Pulse& pulse;
  OrderedWriter* raw = nullptr;
  Helpers helpers{};
  std::atomic<std::int64_t> frames{0};  ///< Delivered so far.
};

/// Who decodes a task, and why.
struct Route {
  bool on_device = false;
  std::string reason;
};

/// These do a task on the calling thread. Failures are in the result, not thrown.
Result execute_indexing(const Task& task, const Settings& settings, Pulse& pulse);
Result execute_spans(const Task& task, const Route& route, Workshop& workshop);

}  // namespace reelfeed
