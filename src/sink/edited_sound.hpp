#pragma once
#include <cstdint>
#include <functional>
#include <memory>

#include "audio/audio_index.hpp"
#include "sink/audio_recoder.hpp"

namespace reelfeed {

/// Feeds a recoder the sound of an MP4 with several edits. Its packets cannot be copied, as the
/// edits cut inside them. Times are seconds on the source's clock.
class EditedSound {
 public:
  /// `number` counts the audio streams of the file that `video` is of.
  EditedSound(const Index& video, int number, CancelToken& cancel);

  /// When the first sample is heard; infinity if none is.
  double start() const { return start_; }
  /// Recodes what is left of the sound between these times.
  void recode(double from, double to, AudioRecoder& recoder,
              const std::function<void(AVPacket&)>& on_packet);

 private:
  std::shared_ptr<const Stream> stream_;
  AudioIndex index_;
  CancelToken& cancel_;
  double origin_;  ///< The time of the first frame, from which the index counts.
  double start_;
  double end_;
  std::int64_t next_sample_ = INT64_MIN;
};

}  // namespace reelfeed
