#include "reelfeed/video.hpp"

#include "binding.hpp"

namespace reelfeed::python {

nb::dict describe_video(const VideoInfo& info) {
  nb::dict fields;
  fields["path"] = from_file_text(info.path);
#define REELFEED_FIELD(name) fields[#name] = info.name
  REELFEED_FIELD(container);
  REELFEED_FIELD(codec);
  REELFEED_FIELD(frames);
  REELFEED_FIELD(width);
  REELFEED_FIELD(height);
  REELFEED_FIELD(fps);
  REELFEED_FIELD(duration);
  REELFEED_FIELD(variable_rate);
  REELFEED_FIELD(bit_depth);
  REELFEED_FIELD(chroma);
  REELFEED_FIELD(matrix);
  REELFEED_FIELD(matrix_tagged);
  REELFEED_FIELD(full_range);
  REELFEED_FIELD(rotation);
  REELFEED_FIELD(mirrored);
  REELFEED_FIELD(pixel_aspect);
  REELFEED_FIELD(start_points);
  REELFEED_FIELD(primaries);
  REELFEED_FIELD(transfer);
  REELFEED_FIELD(colorspace);
  REELFEED_FIELD(video_streams);
  REELFEED_FIELD(stream_index);
  REELFEED_FIELD(interlaced);
  REELFEED_FIELD(field_order);
  REELFEED_FIELD(start_time);
#undef REELFEED_FIELD
  nb::list audio_streams;
  for (const AudioStreamInfo& audio : info.audio_streams) {
    audio_streams.append(nb::make_tuple(audio.stream_index, audio.codec, audio.sample_rate,
                                        audio.channels, from_file_text(audio.language)));
  }
  fields["audio_streams"] = audio_streams;
  return fields;
}

FrameOptions to_frame_options(const nb::dict& given) {
  FrameOptions options;
  set_option(given, "ops", options.ops);
  set_option(given, "dtype", options.dtype);
  set_option(given, "layout", options.layout);
  set_option(given, "mean", options.mean);
  set_option(given, "std", options.std);
  set_option(given, "swscale", options.swscale);
  set_decode_options(given, options);
  return options;
}

void bind_video(nb::module_& module) {
  nb::class_<Video>(module, "Video")
      .def_static("open",
                  [](nb::handle path, const nb::dict& given, nb::handle index_cache) {
                    const FrameOptions options = to_frame_options(given);
                    const std::string name = to_file_text(path);
                    const std::string cache = to_file_text(index_cache);
                    const Unlocked unlocked;
                    return Video(name, options, check_signals, cache);
                  })
      .def_static("from_bytes",
                  [](const nb::bytes& bytes, const nb::dict& given) {
                    const FrameOptions options = to_frame_options(given);
                    const auto* data = static_cast<const std::uint8_t*>(bytes.data());
                    const std::size_t size = bytes.size();
                    const Unlocked unlocked;
                    return Video(std::vector(data, data + size), options, check_signals);
                  })
      .def("info", [](const Video& video) { return describe_video(video.info()); })
      .def("replace",
           [](const Video& video, const nb::dict& given) {
             const FrameOptions options = to_frame_options(given);
             const Unlocked unlocked;
             return Video(video, options);
           })
      .def("key_frames", &Video::key_frames)
      .def("device", &Video::device)
      .def("ticks",
           [](const Video& video) {
             return std::vector(video.ticks().begin(), video.ticks().end());
           })
      .def("time_base", &Video::time_base)
      .def(
          "audio",
          [](Video& video, double start, double end, int rate, int channels, int stream) {
            return video.audio(start, end, {rate, channels, stream}, check_signals);
          },
          WithoutGil())
      .def("notes",
           [](const Video& video) {
             nb::list notes;
             for (const std::string& note : video.notes()) notes.append(from_file_text(note));
             return notes;
           })
      .def("stop", &Video::stop, WithoutGil())
      .def(
          "scenes",
          [](Video& video, double min_length, std::optional<double> max_length) {
            const Unlocked unlocked;
            return video.scenes({min_length, max_length}, check_signals);
          },
          nb::arg(), nb::arg().none())
      .def(
          "frame_at",
          [](const Video& video, double seconds, int seek, std::optional<double> tolerance) {
            return video.frame_at(seconds, {static_cast<Seek>(seek), tolerance});
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def(
          "read",
          [](Video& video, const std::vector<std::int64_t>& frames) {
            return video.read(frames, check_signals);
          },
          WithoutGil());
}

}  // namespace reelfeed::python
