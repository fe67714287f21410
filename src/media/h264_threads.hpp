#pragma once
#include <mutex>
#include <vector>

#include "media/ffmpeg.hpp"

namespace reelfeed {

/// Lets libavcodec decode H.264 on frame threads and still report damage.
///
/// The thread that decodes a picture sets its `decode_error_flags`, but if pictures are reordered,
/// another thread outputs it. Before FFmpeg 6.1, that thread has a copy from before the flags were
/// set, so this class reads them in the frames that the threads themselves decode into. From 6.1 on
/// the threads share the flags, and each picture is held back until its own thread is done.
class H264Threads {
 public:
  /// Call before the decoder is opened, with its `thread_count` and `has_b_frames` set.
  explicit H264Threads(AVCodecContext& context);

  /// For `get_buffer2`, on any thread. The decoder keeps this AVFrame until it is closed.
  void note_buffer(AVFrame& frame);
  /// Call after each call to the decoder: a thread's next packet overwrites its flags, even the
  /// empty one that drains it.
  void read_flags();
  bool found_damage() const { return found_damage_; }

 private:
  std::mutex mutex_;
  std::vector<AVFrame*> frames_;
  bool found_damage_ = false;
};

}  // namespace reelfeed
