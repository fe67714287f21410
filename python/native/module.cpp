#include "binding.hpp"
#include "reelfeed/system.hpp"

namespace reelfeed::python {
namespace {

void translate(const std::exception_ptr& failure, void* /*payload*/) {
  const auto raise = [](const char* name, const Error& error) {
    PyErr_SetObject(nb::module_::import_("reelfeed.errors").attr(name).ptr(),
                    from_file_text(error.what()).ptr());
  };
  try {
    std::rethrow_exception(failure);
  } catch (const UsageError& error) {
    raise("UsageError", error);
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const OutputError& error) {
    raise("OutputError", error);
  } catch (const DeviceError& error) {
    raise("DeviceError", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

}  // namespace

nb::str from_file_text(const std::string& text) {
  return nb::steal<nb::str>(PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text)));
}

nb::list from_file_texts(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(from_file_text(text));
  return list;
}

std::string to_file_text(nb::handle text) {
  PyObject* encoded = nullptr;
  if (!PyUnicode_FSConverter(text.ptr(), &encoded)) throw nb::python_error();
  const auto bytes = nb::steal<nb::bytes>(encoded);
  return {bytes.c_str(), bytes.size()};
}

std::vector<std::string> to_file_texts(nb::handle texts) {
  std::vector<std::string> converted;
  for (const nb::handle text : texts) converted.push_back(to_file_text(text));
  return converted;
}

}  // namespace reelfeed::python

NB_MODULE(_native, module) {
  using namespace reelfeed::python;
  nb::register_exception_translator(translate);
  nb::set_leak_warnings(false);  // Frameworks hold tensors beyond the end of the interpreter.
  module.def("version", [] { return std::string(reelfeed::version()); });
  module.def("empty_cache", reelfeed::empty_cache, WithoutGil());
  bind_threads(module);
  bind_tensor(module);
  bind_video(module);
  bind_audio_file(module);
  bind_loader(module);
  bind_table(module);
  bind_process(module);
  bind_read(module);
  bind_write(module);
  bind_store(module);
}
