#pragma once
#include "engine/backend.hpp"
#include "engine/task.hpp"
#include "sink/ordered_writer.hpp"

namespace reelfeed {

/// Takes one task's decoded frames through the operations to their address.
class Delivery {
 public:
  Delivery() = default;
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;
  virtual ~Delivery() = default;

  /// `place` counts the task's frames from 0. Unless the output is a video, frames may come in any
  /// order and from several threads.
  virtual void put(Lane& lane, const Frame& frame, std::int64_t number, std::int64_t place) = 0;
  /// Says that a frame will not come.
  virtual void omit(std::int64_t /*place*/) {}
  virtual void finish() {}
};

/// `raw` is the writer of standard output, if that is the output.
std::unique_ptr<Delivery> open_delivery(const Settings& settings, const Task& task,
                                        OrderedWriter* raw, Pulse& pulse);

}  // namespace reelfeed
