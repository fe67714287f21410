#include "audio/resampling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// The most that libswresample takes.
constexpr int kMostSwrChannels = 64;

std::array<std::uint8_t*, kMostSwrChannels> rows_of(const AudioPlanes& planes) {
  std::array<std::uint8_t*, kMostSwrChannels> rows{};
  for (int c = 0; c < planes.channels; ++c)
    rows[c] = reinterpret_cast<std::uint8_t*>(planes.row(c));
  return rows;
}

/// Room in `memory` for this many samples.
AudioPlanes planes_in(std::vector<float>& memory, int channels, std::int64_t samples) {
  memory.resize(std::max<std::size_t>(memory.size(), channels * samples));
  return {memory.data(), channels, samples, samples};
}

/// Sets the formats of a context, which is made if there is none. Returns FFmpeg's code.
int set_formats(av::Handle<SwrContext>& context, AVChannelLayout& out, int out_rate,
                AVChannelLayout& in, AVSampleFormat in_format, int in_rate) {
  SwrContext* raw = context.release();
  const int code = swr_alloc_set_opts2(&raw, &out, AV_SAMPLE_FMT_FLTP, out_rate, &in, in_format,
                                       in_rate, av::log_offset(), nullptr);
  context.reset(raw);
  return code;
}

/// To compute a filter costs as much as to resample seconds of sound, and a context that is set up
/// again for the same rates keeps its filter.
SwrContext& fresh_resampler(int in_rate, int out_rate, int channels) {
  constexpr std::size_t kMostKeptFilters = 4;
  thread_local std::map<std::pair<int, int>, av::Handle<SwrContext>> kept;
  const std::pair rates(in_rate, out_rate);
  if (kept.size() >= kMostKeptFilters && !kept.contains(rates)) kept.clear();
  av::Handle<SwrContext>& context = kept[rates];
  AVChannelLayout layout{};
  av_channel_layout_default(&layout, channels);
  if (set_formats(context, layout, out_rate, layout, AV_SAMPLE_FMT_FLTP, in_rate) < 0 ||
      swr_init(context.get()) < 0) {
    throw std::bad_alloc();
  }
  return *context;
}

}  // namespace

AudioPlanes ChannelMixer::mix(const AVFrame& frame) {
  if (!context_ || frame.format != like_->format ||
      av_channel_layout_compare(&frame.ch_layout, &like_->ch_layout) != 0) {
    configure(frame);
  }
  const AudioPlanes mixed = planes_in(samples_, channels_, frame.nb_samples);
  if (swr_convert(context_.get(), rows_of(mixed).data(), frame.nb_samples,
                  const_cast<const std::uint8_t**>(frame.extended_data), frame.nb_samples) < 0) {
    throw std::bad_alloc();
  }
  return mixed;
}

void ChannelMixer::configure(const AVFrame& frame) {
  like_->format = frame.format;
  if (av_channel_layout_copy(&like_->ch_layout, &frame.ch_layout) < 0) throw std::bad_alloc();
  const int given = frame.ch_layout.nb_channels;
  AVChannelLayout in = frame.ch_layout;
  AVChannelLayout out{};
  av_channel_layout_default(&out, channels_);
  if (in.order != AV_CHANNEL_ORDER_NATIVE) av_channel_layout_default(&in, given);
  if (given == channels_) in = out;
  const bool bounded = gains_ == MixGains::bounded;
  const auto start = [&](bool evenly) {
    context_.reset();
    if (set_formats(context_, out, frame.sample_rate, in, static_cast<AVSampleFormat>(frame.format),
                    frame.sample_rate) < 0) {
      return false;
    }
    if (bounded) av_opt_set_double(context_.get(), "rematrix_maxval", 1, 0);
    av_opt_set_sample_fmt(context_.get(), "internal_sample_fmt", AV_SAMPLE_FMT_FLTP, 0);
    const std::vector<double> weights(static_cast<std::size_t>(given) * channels_, 1.0 / given);
    return (!evenly || swr_set_matrix(context_.get(), weights.data(), given) >= 0) &&
           swr_init(context_.get()) >= 0;
  };
  // libswresample would make mono 3 dB softer in stereo, and cannot mix channels without a place.
  if (given <= kMostSwrChannels &&
      (start(bounded && given == 1 && channels_ == 2) || (channels_ == 1 && start(true)))) {
    return;
  }
  throw InputError(path_, fmt::format("its {} channels cannot be mixed to {}; ask for 1 or {}",
                                      given, channels_, given));
}

Resampler::Resampler(int in_rate, int out_rate, std::int64_t first, AudioPlanes out)
    : out_(out),
      first_(first),
      in_rate_(in_rate),
      out_rate_(out_rate),
      // The filter has 33 taps at the lower rate.
      reach_(in_rate == out_rate ? 0 : 2 + 20LL * std::max(in_rate, out_rate) / out_rate),
      begin_(av_rescale_rnd(first, in_rate, out_rate, AV_ROUND_DOWN) - reach_),
      end_(av_rescale_rnd(first + out.samples, in_rate, out_rate, AV_ROUND_UP) + reach_) {}

void Resampler::put(std::int64_t start, AudioPlanes in) {
  const std::int64_t from = std::max(start, begin_);
  const std::int64_t to = std::min(start + in.samples, end_);
  if (from >= to) return;
  if (!context_) {
    context_ = &fresh_resampler(in_rate_, out_rate_, out_.channels);
    // It starts in silence, at a time at which both rates have a sample.
    const int common = std::gcd(in_rate_, out_rate_);
    const std::int64_t periods = av_rescale_rnd(from - 2 * reach_, common, in_rate_, AV_ROUND_DOWN);
    taken_ = periods * (in_rate_ / common);
    given_ = periods * (out_rate_ / common);
  }
  put_silence(from);
  convert(in.part(from - start, to - from));
}

void Resampler::finish() {
  if (context_) put_silence(taken_ + 2 * reach_);
}

void Resampler::put_silence(std::int64_t until) {
  static constexpr std::array<float, 1024> kSilence{};
  while (taken_ < until) {
    convert({const_cast<float*>(kSilence.data()), out_.channels,
             std::min(until - taken_, std::ssize(kSilence)), 0});
  }
}

void Resampler::convert(AudioPlanes in) {
  const auto count = static_cast<int>(in.samples);
  const int room = std::max(swr_get_out_samples(context_, count), 1);
  const AudioPlanes made = planes_in(converted_, out_.channels, room);
  auto rows = rows_of(in);
  const int got = swr_convert(context_, rows_of(made).data(), room,
                              const_cast<const std::uint8_t**>(rows.data()), count);
  if (got < 0) throw std::bad_alloc();
  const std::int64_t from = std::max(given_, first_);
  const std::int64_t to = std::min(given_ + got, first_ + out_.samples);
  for (int c = 0; c < out_.channels && from < to; ++c) {
    // Where two sections meet, the filter's response to each reaches into the other.
    float* sum = out_.row(c) + (from - first_);
    std::transform(sum, sum + (to - from), made.row(c) + (from - given_), sum, std::plus());
  }
  taken_ += count;
  given_ += got;
}

}  // namespace reelfeed
