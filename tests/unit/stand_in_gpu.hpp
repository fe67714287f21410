#pragma once
#include <atomic>
#include <chrono>
#include <string>

#include "device/device.hpp"

namespace reelfeed::test {

/// Takes the place of a GPU, so that the rules for one run on any machine. Its sessions decode with
/// libavcodec and its memory is the host's. Tests set its fields before they give it work.
class StandInGpu final : public Device {
 public:
  /// Makes one, which `auto` and `cuda` then choose for as long as the returned pointer lives.
  static std::shared_ptr<StandInGpu> install(int engines);

  explicit StandInGpu(int engines);

  std::optional<std::string> refusal(const Stream& stream) override;
  Pool<WorkerContext>::Loan context() override;
  void release_idle() override { ++releases; }

  std::chrono::microseconds delay{0};  ///< For each frame.
  std::string refused_codec;
  std::int64_t gives_up_at = -1;  ///< A session throws DecoderGaveUp at the frame of this number,
  std::int64_t breaks_at = -1;    ///< and DeviceError at this one.

  std::atomic<int> sessions{0};  ///< In use now.
  std::atomic<int> most_sessions{0};
  std::atomic<int> contexts{0};
  std::atomic<int> releases{0};
  std::atomic<std::int64_t> frames{0};
};

}  // namespace reelfeed::test
