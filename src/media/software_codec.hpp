#pragma once
#include <functional>
#include <map>
#include <optional>

#include "media/ffmpeg.hpp"
#include "media/h264_threads.hpp"
#include "media/limits.hpp"

namespace reelfeed {

/// One libavcodec decoder.
class SoftwareCodec {
 public:
  using PictureHandler = std::function<void(av::Handle<AVFrame>)>;

  struct Options {
    int threads = 1;
    bool strict = false;  ///< Fail on damage that the decoder would otherwise conceal.
    /// Also output the pictures that the H.264 decoder flags as corrupt after starting at a
    /// recovery point. It flags good ones when the stream ends soon after, so is_damaged() then
    /// ignores that flag.
    bool all_pictures = false;
    bool checks_hashes = false;  ///< Those of HEVC. Each packet then needs a `pts` of its own.
    /// In MPEG-4 part 2, take bytes after a picture's last macroblock for damage from the start.
    bool checks_padding = false;
    bool rough = false;  ///< Skip the deblocking of pictures that no other refers to.
    std::int64_t most_pixels = kMostVideoPixels;
  };

  /// Throws InputError if FFmpeg has no decoder for the stream.
  SoftwareCodec(const Stream& stream, Options options);

  /// Decodes `packet`, or with null, what is left. Each picture has the `pts` of its packet.
  /// Returns FFmpeg's code for the first failure, or 0. Throws InputError for a picture too large.
  int decode(const AVPacket* packet, const PictureHandler& on_picture);

  /// Makes it ready for another key frame, after decode(null).
  void restart() { avcodec_flush_buffers(context_.get()); }

  /// The picture that a key frame's headers describe, without pixels, or null. Only for H.264,
  /// HEVC, VP9 and MPEG, on one thread. It takes a fraction of the time of decoding, and leaves the
  /// decoder unusable.
  av::Handle<AVFrame> preview(const AVPacket& packet);

  /// How many pictures the stream's headers say may be held back.
  int reorder_depth() const { return context_->has_b_frames; }
  /// Whether the decoder concealed damage in this picture or left blocks of it out, or the picture
  /// does not match its hash.
  bool is_damaged(const AVFrame& picture) const;
  /// Whether a thread has met damage, which is_damaged() may then fail to show.
  bool threads_found_damage() const { return threads_ && threads_->found_damage(); }

 private:
  static int get_buffer(AVCodecContext* context, AVFrame* picture, int flags);
  void check_pixels(AVFrame& picture);
  void check_size() const;

  std::string path_;
  std::int64_t most_pixels_;
  ContainerTags tags_;
  bool marks_blocks_;
  std::optional<int> hash_length_bytes_;  ///< Of the NAL units, if hashes are checked.
  std::map<std::int64_t, std::vector<std::uint8_t>> hashes_;  ///< By `pts`.
  std::optional<H264Threads> threads_;
  av::Handle<AVCodecContext> context_;  ///< It comes last, as its threads use the other members.
};

}  // namespace reelfeed
