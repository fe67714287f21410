// libswresample, in two steps, as the channels of a stream may change while its rate does not.
#pragma once
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "media/ffmpeg.hpp"

namespace reelfeed {

/// Rows of samples, one for each channel.
struct AudioPlanes {
  float* data = nullptr;
  int channels = 1;
  std::int64_t samples = 0;
  std::int64_t pitch = 0;  ///< Floats from one row to the next.

  float* row(int channel) const { return data + channel * pitch; }
  AudioPlanes part(std::int64_t first, std::int64_t count) const {
    return {data + first, channels, count, pitch};
  }
};

enum class MixGains {
  bounded,  ///< The weights of a channel's sources add up to 1 at most, so mono is the mean of
            ///< stereo.
  ffmpeg,  ///< libswresample's default for floats, which keeps the power and may exceed full scale.
};

/// Turns frames of any sample format and channel layout into floats with some number of channels.
class ChannelMixer {
 public:
  /// `path` names the input in errors.
  ChannelMixer(std::string path, int channels, MixGains gains)
      : path_(std::move(path)), channels_(channels), gains_(gains) {}

  /// The result lasts until the next call.
  AudioPlanes mix(const AVFrame& frame);

 private:
  void configure(const AVFrame& frame);

  std::string path_;
  int channels_;
  MixGains gains_;
  av::Handle<SwrContext> context_;
  av::Handle<AVFrame> like_ = av::own(av_frame_alloc());  ///< Has the format that it is set for.
  std::vector<float> samples_;
};

/// Adds sound of one rate to `out`, whose first sample is number `first` at another rate. Sample 0
/// of both is at the same time, and an output sample does not depend on `first`. A thread may have
/// one Resampler at a time.
class Resampler {
 public:
  Resampler(int in_rate, int out_rate, std::int64_t first, AudioPlanes out);

  /// The input samples that `out` depends on.
  std::int64_t begin() const { return begin_; }
  std::int64_t end() const { return end_; }

  /// Takes input from sample `start` on. What was passed over since the last call is silence.
  void put(std::int64_t start, AudioPlanes in);
  void finish();

 private:
  void put_silence(std::int64_t until);
  void convert(AudioPlanes in);

  AudioPlanes out_;
  std::int64_t first_;
  int in_rate_;
  int out_rate_;
  std::int64_t reach_;  ///< Of the filter to each side, in input samples, and some more.
  std::int64_t begin_;
  std::int64_t end_;
  SwrContext* context_ = nullptr;  ///< Null before the first input.
  std::int64_t taken_ = 0;         ///< The number of the next input sample,
  std::int64_t given_ = 0;         ///< and of the next output sample.
  std::vector<float> converted_;
};

}  // namespace reelfeed
