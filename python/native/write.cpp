#include "reelfeed/write.hpp"

#include <nanobind/ndarray.h>

#include "binding.hpp"

namespace reelfeed::python {
namespace {

/// A view of a host array, which must outlive it.
struct ArrayView {
  explicit ArrayView(nb::handle exported) {
    if (!nb::try_cast(exported, array, false)) throw UsageError("this tensor cannot be read");
    strides.assign(array.stride_ptr(), array.stride_ptr() + array.ndim());
    tensor.shape.assign(array.shape_ptr(), array.shape_ptr() + array.ndim());
    tensor.memory = {std::shared_ptr<void>(), const_cast<void*>(array.data())};
  }

  /// Throws UsageError with `otherwise` for a type that a Tensor cannot have.
  const Tensor& typed(const char* otherwise) {
    const auto dtype = dtype_from_dlpack(array.dtype().code, array.dtype().bits);
    if (!dtype || array.dtype().lanes != 1) throw UsageError(otherwise);
    tensor.dtype = *dtype;
    return tensor;
  }

  nb::ndarray<nb::ro> array;
  Tensor tensor;
  std::vector<std::int64_t> strides;
};

/// Holds a writer that close() ends at once, whoever still refers to this object.
struct OpenWriter {
  std::optional<VideoWriter> writer;
};

OpenWriter open_writer(nb::handle path, const nb::dict& given) {
  WriteOptions options;
#define REELFEED_FIELD(name) set_option(given, #name, options.name)
  REELFEED_FIELD(fps);
  REELFEED_FIELD(layout);
  REELFEED_FIELD(codec);
  REELFEED_FIELD(crf);
  REELFEED_FIELD(preset);
  REELFEED_FIELD(depth);
  REELFEED_FIELD(gop);
  REELFEED_FIELD(threads);
  REELFEED_FIELD(overwrite);
#undef REELFEED_FIELD
  const std::string name = to_file_text(path);
  const Unlocked unlocked;
  return {VideoWriter(name, options)};
}

}  // namespace

void bind_write(nb::module_& module) {
  nb::class_<OpenWriter>(module, "VideoWriter")
      .def_static("open", open_writer)
      .def("write",
           [](OpenWriter& self, nb::handle exported) {
             ArrayView frames(exported);
             const Tensor& tensor = frames.typed("frames must be uint8, or floats from 0 to 1");
             const Unlocked unlocked;
             self.writer.value().write(tensor, frames.strides, check_signals);
           })
      .def("set_audio",
           [](OpenWriter& self, nb::handle exported, int rate) {
             ArrayView samples(exported);
             const Tensor& tensor = samples.typed("audio must be floats from -1 to 1, or int16");
             const Unlocked unlocked;
             self.writer.value().set_audio(tensor, rate, samples.strides);
           })
      .def("video_seconds", [](OpenWriter& self) { return self.writer.value().video_seconds(); })
      .def("audio_seconds", [](OpenWriter& self) { return self.writer.value().audio_seconds(); })
      .def("finish",
           [](OpenWriter& self) {
             std::string note;
             {
               const Unlocked unlocked;
               note = self.writer.value().finish(check_signals);
             }
             return from_file_text(note);
           })
      .def("close", [](OpenWriter& self) { self.writer.reset(); });
}

}  // namespace reelfeed::python
