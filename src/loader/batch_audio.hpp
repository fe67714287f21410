#pragma once
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "audio/audio_store.hpp"
#include "loader/sample.hpp"
#include "reelfeed/loader.hpp"

namespace reelfeed {

/// The sound of a batch: that of each view of each sample's first camera, in host memory.
class BatchAudio {
 public:
  BatchAudio() = default;
  /// For `clips` as a PendingBatch holds them. Without `options.audio` it does nothing.
  BatchAudio(std::span<const Clip> clips, SampleShape shape, const LoaderOptions& options);

  std::size_t bytes() const { return bytes_; }

  /// Allocates the tensors, and returns a task for each local sample; it starts those of remote
  /// ones. `pending` is not settled before these have ended, and damaged sound is a failure of the
  /// sample's first clip.
  std::vector<DecodeTask> start(const std::shared_ptr<PendingBatch>& pending,
                                const std::shared_ptr<AudioIndexStore>& store,
                                const std::shared_ptr<CancelToken>& cancel);

  /// Sets the fields of sound, once the PendingBatch is settled.
  void move_to(Batch& batch);

 private:
  std::optional<AudioOptions> options_;
  SampleShape shape_;
  bool as_list_ = false;
  std::vector<std::int64_t> lengths_;  ///< In samples, for each view of each sample.
  std::vector<std::int64_t> padded_;   ///< The length of each sample's rows.
  std::size_t bytes_ = 0;
  std::vector<Tensor> tensors_;  ///< One or, as a list, one for each sample.
  Tensor has_audio_;
};

}  // namespace reelfeed
