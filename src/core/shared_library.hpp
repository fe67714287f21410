#pragma once
#include <string>
#include <vector>

namespace reelfeed {

/// The path of a plug-in: in the folder reelfeed/ beside libreelfeed.so if that library is in use,
/// and otherwise in ../lib/reelfeed/ relative to the program.
std::string plugin_path(const std::string& name);

/// A library loaded at run time. It stays loaded until the process ends.
class SharedLibrary {
 public:
  /// Loads the first of `names` that loads. Throws DeviceError, with `remedy`, if none does.
  SharedLibrary(const std::vector<std::string>& names, const std::string& remedy);

  template <typename Function>
  Function* get(const char* symbol) const {
    return reinterpret_cast<Function*>(address(symbol));
  }

 private:
  void* address(const char* symbol) const;

  void* handle_ = nullptr;
  std::string name_;
};

}  // namespace reelfeed
