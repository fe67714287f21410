#include "media/muxer.hpp"

#include <utility>

#include "core/text.hpp"

namespace reelfeed {

Muxer::Muxer(StagedFile& file) : file_(file) {
  const std::string name = "output" + extension_of(file.destination());
  const std::string url = "file:" + file.temporary().string();
  AVFormatContext* context = nullptr;
  check(avformat_alloc_output_context2(&context, av_guess_format(nullptr, name.c_str(), nullptr),
                                       nullptr, url.c_str()));
  context_ = av::own(context);
  check(avio_open(&context->pb, url.c_str(), AVIO_FLAG_WRITE));
  // An MP4 with its tables first plays before it is fully loaded. Other containers lack the option.
  av_opt_set(context->priv_data, "movflags", "+faststart", 0);
  // Packets come nearly in order. While a subtitle stream is silent, this much is held in memory.
  context->max_interleave_delta = AV_TIME_BASE;
}

Muxer::~Muxer() { avio_closep(&context_->pb); }

bool Muxer::is_mp4_or_quicktime() const {
  const std::string_view container = context_->oformat->name;
  return container == "mp4" || container == "mov";
}

bool Muxer::holds(AVCodecID codec) const {
  // FFmpeg lists these for MP4 and QuickTime, then refuses them in some versions.
  const std::string_view container = context_->oformat->name;
  const bool unsettled = codec == AV_CODEC_ID_FLAC || codec == AV_CODEC_ID_TRUEHD ||
                         codec == AV_CODEC_ID_VORBIS || codec == AV_CODEC_ID_TTML ||
                         (codec == AV_CODEC_ID_OPUS && container == "mov");
  if (unsettled && is_mp4_or_quicktime()) return false;
  // Recent FFmpeg puts PCM into MP4, which few players take, and fails if it has no channel layout.
  if (container == "mp4" && std::string_view(avcodec_get_name(codec)).starts_with("pcm_")) {
    return false;
  }
  return avformat_query_codec(context_->oformat, codec, FF_COMPLIANCE_NORMAL) == 1;
}

bool Muxer::holds(const AVCodecParameters& sound) const {
  if (!holds(sound.codec_id)) return false;
  AVFormatContext* allocated = nullptr;
  check(avformat_alloc_output_context2(&allocated, context_->oformat, nullptr, nullptr));
  const auto trial = av::own(allocated);
  AVStream* stream = avformat_new_stream(trial.get(), nullptr);
  if (!stream || avcodec_parameters_copy(stream->codecpar, &sound) < 0) throw std::bad_alloc();
  stream->codecpar->codec_tag = 0;
  stream->time_base = {1, sound.sample_rate};
  check(avio_open_dyn_buf(&trial->pb));
  const int code = avformat_write_header(trial.get(), nullptr);
  std::uint8_t* header = nullptr;
  avio_close_dyn_buf(std::exchange(trial->pb, nullptr), &header);
  av_free(header);
  return code >= 0;
}

AVStream& Muxer::add_stream() {
  AVStream* stream = avformat_new_stream(context_.get(), nullptr);
  if (!stream) throw std::bad_alloc();
  return *stream;
}

void Muxer::start() { check(avformat_write_header(context_.get(), nullptr)); }

void Muxer::write(const AVStream& stream, AVPacket& packet) {
  packet.stream_index = stream.index;
  packet.pos = -1;
  check(av_interleaved_write_frame(context_.get(), &packet));
}

void Muxer::finish() {
  check(av_write_trailer(context_.get()));
  check(avio_closep(&context_->pb));
}

void Muxer::check(int code) const {
  if (code >= 0) return;
  const bool full = code == AVERROR(ENOSPC) || code == AVERROR(EDQUOT);
  fail_to_write(file_.destination(), av::error_text(code), full);
}

}  // namespace reelfeed
