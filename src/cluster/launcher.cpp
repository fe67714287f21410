#include "cluster/launcher.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/shared_library.hpp"
#include "core/text.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

struct Launcher {
  const char* size_variable;
  std::vector<std::string> plugins;  ///< Those that may fit, best first.
};

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// A program that is installed elsewhere finds plug-ins where the loader finds libraries.
OpenTransport* load_plugin(const std::string& name) {
  const std::filesystem::path beside = plugin_path(name);
  for (const auto& path : {beside, beside.filename()}) {
    // Open MPI's own components look for its symbols globally.
    if (void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL)) {
      return reinterpret_cast<OpenTransport*>(dlsym(handle, kOpenTransportSymbol));
    }
  }
  return nullptr;
}

pid_t parent_of(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  pid_t parent = 0;
  for (std::string word; status >> word;) {
    if (word == "PPid:" && status >> parent) break;
  }
  return parent;
}

}  // namespace

std::unique_ptr<Transport> connect_to_launcher() {
  const std::string forced = environment("REELFEED_MPI");
  if (forced == "none") return nullptr;
  const std::array<Launcher, 3> launchers{{{"OMPI_COMM_WORLD_SIZE", {"openmpi"}},
                                           {"PMI_SIZE", {"mpich"}},
                                           {"SLURM_STEP_NUM_TASKS", {"openmpi", "mpich"}}}};
  const auto launcher = std::ranges::find_if(launchers, [](const Launcher& candidate) {
    return !environment(candidate.size_variable).empty();
  });
  if (launcher == launchers.end()) return nullptr;
  const int size = parse_number<int>(environment(launcher->size_variable)).value_or(1);
  if (size <= 1) return nullptr;

  const auto plugins = forced.empty() ? launcher->plugins : std::vector{forced};
  for (const std::string& name : plugins) {
    OpenTransport* open = load_plugin(name);
    if (!open) continue;
    std::unique_ptr<Transport> transport(open());
    if (transport->size() == size) return transport;
    throw Error(
        fmt::format("the launcher started {} processes, but {} joins {}; use that MPI's own "
                    "mpirun, or srun --mpi=pmix",
                    size, name, transport->size()));
  }
  throw Error(fmt::format(
      "the launcher started {} processes, but the {} plug-in is missing or does not load; install "
      "that MPI. Unless this is the wheel and that is Open MPI, build reelfeed again with its "
      "development package",
      size, fmt::join(plugins, " or ")));
}

void undo_default_binding() {
  constexpr std::array kDeliberate{"OMPI_MCA_hwloc_base_binding_policy",
                                   "OMPI_MCA_hwloc_base_cpu_list",
                                   "OMPI_MCA_hwloc_base_cpu_set",
                                   "OMPI_MCA_rmaps_base_mapping_policy",
                                   "OMPI_MCA_orte_rankfile",
                                   "REELFEED_KEEP_BINDING"};
  const auto is_set = [](const char* name) { return !environment(name).empty(); };
  if (!is_set("OMPI_COMM_WORLD_SIZE") || std::ranges::any_of(kDeliberate, is_set)) return;
  // The launcher's affinity mask is what the job was given. It may be an ancestor and not the
  // parent, if a wrapper script started this process.
  pid_t process = getppid();
  for (int level = 0; level < 4 && process > 1; ++level, process = parent_of(process)) {
    std::string name;
    std::ifstream(fmt::format("/proc/{}/comm", process)) >> name;
    if (!name.starts_with("mpi") && !name.starts_with("orte") && !name.starts_with("prte"))
      continue;
    cpu_set_t mask;
    if (sched_getaffinity(process, sizeof mask, &mask) == 0)
      sched_setaffinity(0, sizeof mask, &mask);
    return;
  }
}

std::string describe_mpi_plugins() {
  std::vector<std::string> found;
  for (const char* name : {"openmpi", "mpich"}) {
    if (load_plugin(name)) found.emplace_back(name);
  }
  if (found.empty()) {
    throw Error(
        "no plug-in loads; to run on a cluster, install Open MPI for the wheel, or build reelfeed "
        "again with libopenmpi-dev or libmpich-dev");
  }
  return fmt::format("plug-ins for {}", fmt::join(found, " and "));
}

}  // namespace reelfeed
