// The one rule that chooses the decoder for a stream.
#pragma once
#include "runtime/device_choice.hpp"

namespace reelfeed {

/// Which decoder takes a task, and why.
struct Route {
  bool on_device = false;  ///< NVDEC or nvJPEG, and not the CPU.
  std::string reason;
};

/// Throws DeviceError if the options demand NVDEC, and it cannot take the stream.
Route choose_route(const DecodeOptions& options, const ChosenDevice& chosen, const Stream& stream);

/// Whether a spare core may take a task that waits for NVDEC. `sparse` says that its client decodes
/// at least twice as many frames as it keeps.
bool may_overflow(const DecodeOptions& options, const Stream& stream, bool sparse);

}  // namespace reelfeed
