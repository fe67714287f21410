#include "reelfeed/audio_file.hpp"

#include "binding.hpp"

namespace reelfeed::python {

void bind_audio_file(nb::module_& module) {
  nb::class_<AudioFile>(module, "AudioFile")
      .def_static(
          "open",
          [](nb::handle path, std::optional<int> stream_index) {
            const std::string name = to_file_text(path);
            const Unlocked unlocked;
            return AudioFile(name, stream_index, check_signals);
          },
          nb::arg(), nb::arg().none())
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes, std::optional<int> stream_index) {
            const auto* data = static_cast<const std::uint8_t*>(bytes.data());
            const std::size_t size = bytes.size();
            const Unlocked unlocked;
            return AudioFile(std::vector(data, data + size), stream_index, check_signals);
          },
          nb::arg(), nb::arg().none())
      .def("info",
           [](const AudioFile& file) {
             const auto& [stream, sample_format, bit_rate, time_base, start, end] = file.info();
             return nb::make_tuple(stream.stream_index, stream.codec, stream.sample_rate,
                                   stream.channels, sample_format, bit_rate, time_base, start, end);
           })
      .def(
          "read",
          [](const AudioFile& file, std::int64_t first, std::int64_t count, int rate,
             int channels) { return file.read(first, count, rate, channels, check_signals); },
          WithoutGil());
}

}  // namespace reelfeed::python
