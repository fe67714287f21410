#include "sink/audio_recoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

constexpr int kSampleRate = 48000;
constexpr int kBitsPerChannel = 80000;

/// For one to eight channels, a layout that holds them and that both AAC and Opus have.
constexpr std::array<std::uint64_t, 8> kChannelLayouts{
    AV_CH_LAYOUT_MONO,         AV_CH_LAYOUT_STEREO,       AV_CH_LAYOUT_5POINT1_BACK,
    AV_CH_LAYOUT_5POINT1_BACK, AV_CH_LAYOUT_5POINT1_BACK, AV_CH_LAYOUT_5POINT1_BACK,
    AV_CH_LAYOUT_7POINT1,      AV_CH_LAYOUT_7POINT1};

}  // namespace

AudioRecoder::AudioRecoder(std::string path, const AVStream& in, const Muxer& muxer, AVStream& out)
    : path_(std::move(path)), time_base_(in.time_base) {
  const bool aac = muxer.holds(AV_CODEC_ID_AAC);
  const AVCodec* from = avcodec_find_decoder(in.codecpar->codec_id);
  const AVCodec* to = avcodec_find_encoder_by_name(aac ? "aac" : "libopus");
  if (!from || !to) {
    throw InputError(path_, fmt::format("its {} sound neither fits this container nor can be "
                                        "converted by this FFmpeg; write a .mkv file",
                                        avcodec_get_name(in.codecpar->codec_id)));
  }
  decoder_ = av::own(avcodec_alloc_context3(from));
  check(avcodec_parameters_to_context(decoder_.get(), in.codecpar));
  decoder_->pkt_timebase = in.time_base;
  check(av::open_codec(*decoder_));

  encoder_ = av::own(avcodec_alloc_context3(to));
  const int channels = std::clamp(decoder_->ch_layout.nb_channels, 1, int{kChannelLayouts.size()});
  check(av_channel_layout_from_mask(&encoder_->ch_layout, kChannelLayouts[channels - 1]));
  encoder_->sample_rate = kSampleRate;
  encoder_->sample_fmt = aac ? AV_SAMPLE_FMT_FLTP : AV_SAMPLE_FMT_FLT;
  encoder_->bit_rate = std::int64_t{kBitsPerChannel} * encoder_->ch_layout.nb_channels;
  encoder_->time_base = {1, kSampleRate};
  encoder_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  check(av::open_codec(*encoder_));
  check(avcodec_parameters_from_context(out.codecpar, encoder_.get()));
  out.time_base = encoder_->time_base;
  SwrContext* resampler = nullptr;  // The first frame configures it again.
  check(swr_alloc_set_opts2(&resampler, &encoder_->ch_layout, encoder_->sample_fmt, kSampleRate,
                            &decoder_->ch_layout, decoder_->sample_fmt, decoder_->sample_rate,
                            av::kQuietLogOffset, nullptr));
  resampler_.reset(resampler);
  queue_ = av::own(av_audio_fifo_alloc(encoder_->sample_fmt, encoder_->ch_layout.nb_channels, 1));
}

void AudioRecoder::recode(const AVPacket* packet, const std::function<void(AVPacket&)>& on_packet) {
  const auto decoded = av::own(av_frame_alloc());
  // A packet that does not decode leaves a gap, which queue() fills with silence.
  avcodec_send_packet(decoder_.get(), packet);
  while (avcodec_receive_frame(decoder_.get(), decoded.get()) >= 0) {
    if (decoded->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC) {
      av_channel_layout_default(&decoded->ch_layout, decoded->ch_layout.nb_channels);
      // FFmpeg takes the third of three channels for the LFE, of which an encoder keeps only bass.
      if (decoded->ch_layout.nb_channels == 3)
        check(av_channel_layout_from_mask(&decoded->ch_layout, AV_CH_LAYOUT_SURROUND));
    }
    queue(*decoded);
  }
  encode_queue(!packet, on_packet);
}

void AudioRecoder::recode(std::int64_t first, int count,
                          const std::function<void(AudioPlanes)>& fill,
                          const std::function<void(AVPacket&)>& on_packet) {
  const int channels = encoder_->ch_layout.nb_channels;
  std::vector<float> samples(static_cast<std::size_t>(channels) * count);
  const AudioPlanes planes{samples.data(), channels, count, count};
  fill(planes);
  const auto frame = make_frame(0);
  frame->format = AV_SAMPLE_FMT_FLTP;
  frame->nb_samples = count;
  frame->best_effort_timestamp = av_rescale_q(first, encoder_->time_base, time_base_);
  for (int c = 0; c < channels; ++c)
    frame->data[c] = reinterpret_cast<std::uint8_t*>(planes.row(c));
  queue(*frame);
  encode_queue(false, on_packet);
}

void AudioRecoder::encode_queue(bool ends, const std::function<void(AVPacket&)>& on_packet) {
  const auto encoded = av::own(av_packet_alloc());
  const auto encode = [&](const AVFrame* frame) {
    check(avcodec_send_frame(encoder_.get(), frame));
    while (avcodec_receive_packet(encoder_.get(), encoded.get()) >= 0) on_packet(*encoded);
  };
  while (av_audio_fifo_size(queue_.get()) >= (ends ? 1 : encoder_->frame_size)) {
    const auto frame = make_frame(std::min(av_audio_fifo_size(queue_.get()), encoder_->frame_size));
    av_audio_fifo_read(queue_.get(), reinterpret_cast<void**>(frame->data), frame->nb_samples);
    frame->pts = std::exchange(next_sample_, next_sample_ + frame->nb_samples);
    encode(frame.get());
  }
  if (ends) encode(nullptr);
}

void AudioRecoder::queue(const AVFrame& frame) {
  const auto append = [&](AVFrame& samples) {
    check(av_audio_fifo_write(queue_.get(), reinterpret_cast<void**>(samples.data),
                              samples.nb_samples));
  };
  const std::int64_t at =
      av_rescale_q(frame.best_effort_timestamp, time_base_, encoder_->time_base);
  if (next_sample_ == AV_NOPTS_VALUE) next_sample_ = at;
  const std::int64_t gap = at - next_sample_ - av_audio_fifo_size(queue_.get());
  if (gap > kSampleRate / 60 && gap < std::int64_t{600} * kSampleRate) {
    const auto silence = make_frame(static_cast<int>(gap));
    av_samples_set_silence(silence->data, 0, silence->nb_samples, silence->ch_layout.nb_channels,
                           encoder_->sample_fmt);
    append(*silence);
  }
  auto converted = make_frame(0);
  if (swr_convert_frame(resampler_.get(), converted.get(), &frame) == AVERROR_INPUT_CHANGED) {
    swr_close(resampler_.get());
    check(swr_convert_frame(resampler_.get(), converted.get(), &frame));
  }
  check(swr_is_initialized(resampler_.get()) ? 0 : AVERROR_INVALIDDATA);
  append(*converted);
}

av::Handle<AVFrame> AudioRecoder::make_frame(int samples) const {
  auto frame = av::own(av_frame_alloc());
  frame->format = encoder_->sample_fmt;
  frame->sample_rate = kSampleRate;
  frame->nb_samples = samples;
  check(av_channel_layout_copy(&frame->ch_layout, &encoder_->ch_layout));
  if (samples > 0) check(av_frame_get_buffer(frame.get(), 0));
  return frame;
}

void AudioRecoder::check(int code) const {
  if (code < 0) throw InputError(path_, "its sound cannot be converted: " + av::error_text(code));
}

}  // namespace reelfeed
