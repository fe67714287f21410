#include "core/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

#include "reelfeed/error.hpp"

namespace reelfeed {

std::string plugin_path(const std::string& name) {
  std::error_code ignored;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  return program.parent_path().parent_path() / fmt::format("lib/reelfeed/libreelfeed_{}.so", name);
}

SharedLibrary::SharedLibrary(const std::vector<std::string>& names, const std::string& remedy) {
  for (const auto& name : names) {
    handle_ = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
    name_ = name;
    if (handle_) return;
  }
  throw DeviceError(fmt::format("{} cannot be loaded; {}", names.front(), remedy));
}

void* SharedLibrary::address(const char* symbol) const {
  void* found = dlsym(handle_, symbol);
  if (!found) throw DeviceError(fmt::format("{} is too old: it lacks {}", name_, symbol));
  return found;
}

}  // namespace reelfeed
