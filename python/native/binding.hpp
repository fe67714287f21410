// What the parts of the module share. Each converts arguments, releases the GIL and calls the
// library.
#pragma once
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "reelfeed/probe.hpp"
#include "reelfeed/process.hpp"
#include "reelfeed/table.hpp"
#include "reelfeed/wait_scope.hpp"

namespace reelfeed::python {

namespace nb = nanobind;

/// Releases the GIL for a call into the library. When the interpreter exits, it interrupts such
/// calls and waits for them. From then on this throws SystemExit, on any thread but the one that
/// exits.
class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  WaitScope interruptible_;
  PyThreadState* state_;
};

/// Takes the GIL back inside such a call.
class Locked {
 public:
  Locked();
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked();

 private:
  PyGILState_STATE state_;
};

using WithoutGil = nb::call_guard<Unlocked>;

/// A Poll that runs Python's signal handlers, and throws what they raise.
void check_signals();

/// Calls a function of the user's from inside the library, with the GIL held.
nb::object call_back(nb::handle function, const nb::tuple& arguments);

/// File names need not be UTF-8, so they cross as Python's own os functions pass them.
nb::str from_file_text(const std::string& text);
nb::list from_file_texts(const std::vector<std::string>& texts);
std::string to_file_text(nb::handle text);
std::vector<std::string> to_file_texts(nb::handle texts);

/// Sets an option from the item of that name. Throws UsageError if that has the wrong type.
template <typename T>
void set_option(nb::handle given, const char* name, T& option) {
  if (!nb::try_cast(given[name], option)) {
    throw UsageError(std::string(name) + " cannot be " + nb::repr(given[name]).c_str());
  }
}

/// Sets those of the decode options that `given` has, in RunOptions or FrameOptions.
template <typename Options>
void set_decode_options(const nb::dict& given, Options& options) {
  visit_decode_options(options, [&](const DecodeOptionInfo& info, auto& option) {
    if (given.contains(info.name)) set_option(given, info.name, option);
  });
}

/// Null for None.
std::shared_ptr<const Table> to_table(nb::handle table);

FrameOptions to_frame_options(const nb::dict& given);

/// What Metadata._from_native() takes.
nb::dict describe_video(const VideoInfo& info);

std::optional<DType> dtype_from_dlpack(std::uint8_t code, std::uint8_t bits);

/// Takes a DLPack capsule of four dimensions.
FunctionResult import_frames(nb::handle capsule);

void bind_threads(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_video(nb::module_& module);
void bind_table(nb::module_& module);
void bind_audio_file(nb::module_& module);
void bind_loader(nb::module_& module);
void bind_process(nb::module_& module);
void bind_read(nb::module_& module);
void bind_write(nb::module_& module);
void bind_store(nb::module_& module);

}  // namespace reelfeed::python
