#include "reelfeed/audio_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "audio/audio_reader.hpp"
#include "io/url.hpp"
#include "media/demuxer.hpp"
#include "video/await.hpp"

namespace reelfeed {
namespace {

/// Each call has its own, so that an AudioFile survives a fork.
std::shared_ptr<Client> cpu_client() {
  return std::make_shared<Client>(DecodeOptions(FrameOptions{.device = "cpu"}, false));
}

const AVStream& chosen_audio(const Demuxer& demuxer, std::optional<int> stream_index) {
  AVFormatContext& file = demuxer.context();
  const int index =
      stream_index.value_or(av_find_best_stream(&file, AVMEDIA_TYPE_AUDIO, -1, -1, nullptr, 0));
  if (index >= 0 && std::cmp_less(index, file.nb_streams) &&
      file.streams[index]->codecpar->codec_type == AVMEDIA_TYPE_AUDIO) {
    return *file.streams[index];
  }
  const std::string name = demuxer.file().path();
  throw UsageError(stream_index ? fmt::format("{}: stream {} is no audio stream", name, index)
                                : name + ": has no audio stream");
}

}  // namespace

struct AudioFile::Impl {
  static std::shared_ptr<const Impl> open(const std::string& name, const Extent& extent,
                                          std::optional<int> stream_index, const Poll& poll) {
    return await(
        *cpu_client(), poll,
        [=](CancelToken& cancel) {
          return std::make_shared<const Impl>(name, extent, stream_index, cancel);
        },
        is_url(name));
  }

  Impl(const std::string& name, const Extent& extent, std::optional<int> stream_index,
       CancelToken& cancel) {
    const Demuxer demuxer(name, Demuxer::Probe::always, extent);
    const AVStream& audio = chosen_audio(demuxer, stream_index);
    const AVCodecParameters& codec = *audio.codecpar;
    const char* format = av_get_sample_fmt_name(static_cast<AVSampleFormat>(codec.format));
    info = {{audio.index, avcodec_get_name(codec.codec_id), 0, codec.ch_layout.nb_channels},
            format ? format : "",
            codec.bit_rate,
            {audio.time_base.num, audio.time_base.den}};
    file->path = demuxer.file().path();
    file->extent = demuxer.file().extent();
    if (!demuxer.file().is_remote()) held = open_source(file->path, file->extent);
    file->audio_streams = {info.stream};
    const auto number = std::ranges::count_if(
        std::span(demuxer.context().streams, audio.index),
        [](const AVStream* other) { return other->codecpar->codec_type == AVMEDIA_TYPE_AUDIO; });
    index = index_audio({file, {}, {}, {0}, {}}, static_cast<int>(number), cancel);

    for (const AudioSection& section : index.sections) {
      const auto heard = std::ranges::find_if(section.packets, &AudioPacket::length);
      if (heard == section.packets.end()) continue;
      if (info.stream.sample_rate == 0) {
        info.stream.sample_rate = section.rate;
        info.start = static_cast<double>(heard->start) / section.rate;
      }
      info.end = static_cast<double>(section.packets.back().end()) / section.rate;
    }
    if (info.stream.sample_rate == 0)
      throw InputError(file->path, "its audio stream has no samples");
  }

  std::shared_ptr<Stream> file = std::make_shared<Stream>();
  std::unique_ptr<const ByteSource> held;  ///< Kept open, so that its name no longer matters.
  AudioIndex index;
  AudioFileInfo info;
};

AudioFile::AudioFile(const std::string& path, std::optional<int> stream_index, const Poll& poll)
    : impl_(Impl::open(path, {}, stream_index, poll)) {}

AudioFile::AudioFile(std::vector<std::uint8_t> bytes, std::optional<int> stream_index,
                     const Poll& poll)
    : impl_(Impl::open(
          "<bytes>",
          {.memory = std::make_shared<const std::vector<std::uint8_t>>(std::move(bytes))},
          stream_index, poll)) {}

const AudioFileInfo& AudioFile::info() const { return impl_->info; }

Tensor AudioFile::read(std::int64_t first, std::int64_t count, int rate, int channels,
                       const Poll& poll) const {
  validate(AudioOptions{rate, channels});
  const std::int64_t most = samples_in(1e9, rate);
  if (channels == 0 || count < 0 || count > most || first < -most || first > most)
    throw UsageError(fmt::format("there are no {} × {} samples at {}", channels, count, first));
  Tensor tensor = Tensor::empty({channels, count}, DType::float32);
  await(
      *cpu_client(), poll,
      [=, impl = impl_](CancelToken& cancel) {
        read_audio(*impl->file, impl->index, rate, first,
                   {tensor.data<float>(), channels, count, count}, cancel, MixGains::ffmpeg);
      },
      is_url(impl_->file->path));
  return tensor;
}

}  // namespace reelfeed
