// Serves the URLs of Python's stores and file objects, through reelfeed._stores.
#include "reelfeed/store.hpp"

#include <algorithm>

#include "binding.hpp"

namespace reelfeed::python {
namespace {

/// Calls a function of that module with the GIL, and gives its result to `use`.
template <typename Use, typename... Arguments>
auto ask_python(const char* function, Use use, const std::string& url, Arguments... more) {
  const Locked locked;
  try {
    const nb::object called = nb::module_::import_("reelfeed._stores").attr(function);
    return use(call_back(called, nb::make_tuple(from_file_text(url), more...)));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw Cancelled();
    const std::string cause = nb::str(error.value()).c_str();
    if (error.matches(PyExc_ConnectionError)) throw TransientError(cause);
    throw InputError(cause);
  }
}

class PythonStore final : public Store {
 public:
  Answer read(const std::string& url, std::int64_t offset, std::span<std::uint8_t> out,
              const Check& /*check*/) override {
    const auto take = [&](const nb::object& answer) {
      const auto bytes = nb::cast<nb::bytes>(answer[0]);
      if (bytes.size() > out.size()) throw InputError("the store ignores the range of a read");
      std::copy_n(static_cast<const std::uint8_t*>(bytes.data()), bytes.size(), out.begin());
      return Answer{static_cast<std::int64_t>(bytes.size()), nb::cast<std::int64_t>(answer[1]),
                    to_file_text(answer[2])};
    };
    return ask_python("read", take, url, offset, out.size());
  }

  Page list(const std::string& folder, bool recursive, const std::string& /*page*/,
            const Check& /*check*/) override {
    return {ask_python("names_in", to_file_texts, folder, recursive)};
  }

  std::string identity(const std::string& url) override {
    return ask_python("identity", to_file_text, url);
  }
};

}  // namespace

void bind_store(nb::module_& module) {
  set_custom_store(std::make_shared<PythonStore>());
  module.def("admit_url",
             [](nb::handle name) { return from_file_text(admit_url(to_file_text(name))); });
}

}  // namespace reelfeed::python
