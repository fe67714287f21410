#include "audio/audio_decoder.hpp"

#include <fmt/core.h>

#include "reelfeed/error.hpp"

namespace reelfeed {

AudioCodec audio_codec_of(const AVCodecParameters& parameters) {
  const AVChannelLayout& layout = parameters.ch_layout;
  return {.name = avcodec_get_name(parameters.codec_id),
          .sample_rate = parameters.sample_rate,
          .channels = layout.nb_channels,
          .channel_mask = layout.order == AV_CHANNEL_ORDER_NATIVE ? layout.u.mask : 0,
          .block_align = parameters.block_align,
          .bits_per_coded_sample = parameters.bits_per_coded_sample,
          .bit_rate = parameters.bit_rate,
          .tag = parameters.codec_tag,
          .extradata = {parameters.extradata, parameters.extradata + parameters.extradata_size}};
}

AudioDecoder::AudioDecoder(const std::string& path, const AudioCodec& codec) {
  const AVCodecID id = av::codec_id(codec.name);
  const AVCodec* decoder = avcodec_find_decoder(id);
  if (!decoder || decoder->type != AVMEDIA_TYPE_AUDIO) {
    throw InputError(path,
                     fmt::format("this FFmpeg has no decoder for its sound ({})", codec.name));
  }
  context_ = av::own(avcodec_alloc_context3(decoder));
  AVCodecContext& context = *context_;
  context.sample_rate = codec.sample_rate;
  if (av_channel_layout_from_mask(&context.ch_layout, codec.channel_mask) < 0) {
    context.ch_layout.nb_channels = codec.channels;
  }
  context.block_align = codec.block_align;
  context.bits_per_coded_sample = codec.bits_per_coded_sample;
  context.bit_rate = codec.bit_rate;
  context.codec_tag = codec.tag;
  av::set_extradata(context.extradata, context.extradata_size, codec.extradata);
  context.flags2 |= AV_CODEC_FLAG2_SKIP_MANUAL;
  context.err_recognition = AV_EF_EXPLODE;
  // Some MP3 encoders write wrong checksums into good frames.
  if (id != AV_CODEC_ID_MP3 && id != AV_CODEC_ID_MP2) context.err_recognition |= AV_EF_CRCCHECK;
  // With this, AC-3's dither depends on the packet alone, and not on where decoding began.
  if (id == AV_CODEC_ID_AC3 || id == AV_CODEC_ID_EAC3)
    av_opt_set_int(context.priv_data, "cons_noisegen", 1, 0);
  if (const int code = av::open_codec(context); code < 0) {
    throw InputError(path, fmt::format("the header of its {} sound is damaged ({})", codec.name,
                                       av::error_text(code)));
  }
}

int AudioDecoder::decode(const AVPacket& packet,
                         const std::function<void(const AVFrame&)>& on_frame) {
  int failure = avcodec_send_packet(context_.get(), &packet);
  // The rest of a packet must be taken after a failure too, or it would count for the next one.
  for (int left = packet.size + 1; left > 0; --left) {
    const int code = avcodec_receive_frame(context_.get(), frame_.get());
    if (code == AVERROR(EAGAIN) || code == AVERROR_EOF) break;
    if (code < 0) {
      failure = code;
    } else if (frame_->decode_error_flags != 0 || !is_sample_rate(frame_->sample_rate)) {
      failure = AVERROR_INVALIDDATA;
    } else {
      on_frame(*frame_);
    }
  }
  if (failure == AVERROR(ENOMEM)) throw std::bad_alloc();
  return failure;
}

}  // namespace reelfeed
