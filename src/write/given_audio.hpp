#pragma once
#include <memory>

#include "core/span.hpp"
#include "write/host_array.hpp"

namespace reelfeed {

/// A caller's samples as a WAV file in memory, from which a join carries them over as it does the
/// sound of any source.
struct GivenAudio {
  /// Throws UsageError for a shape, a type or values that are not those of sound.
  GivenAudio(const HostArray& array, int rate);

  std::shared_ptr<const Stream> source;  ///< Null if there are no samples.
  double seconds = 0;
};

}  // namespace reelfeed
