#include "core/host.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "core/text.hpp"

namespace reelfeed {
namespace {

/// The folders of this process's version 2 control group and of all above it.
std::vector<std::filesystem::path> control_groups() {
  std::vector<std::filesystem::path> groups{"/sys/fs/cgroup"};
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const auto& part : std::filesystem::path(line.substr(4))) {
      groups.push_back(groups.back() / part);
    }
  }
  return groups;
}

}  // namespace

int usable_cores() {
  cpu_set_t mask;
  int cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                  ? CPU_COUNT(&mask)
                  : static_cast<int>(std::thread::hardware_concurrency());
  for (const auto& group : control_groups()) {
    double quota = 0;
    double period = 0;
    if (std::ifstream(group / "cpu.max") >> quota >> period) {
      cores = std::min(cores, static_cast<int>(std::ceil(quota / period)));
    }
  }
  return std::max(cores, 1);
}

std::string affinity_text() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  return {reinterpret_cast<const char*>(&mask), sizeof mask};
}

std::size_t usable_memory_bytes() {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const auto& group : control_groups()) {
    std::size_t limit = 0;
    if (std::ifstream(group / "memory.max") >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

int local_ranks() { return std::max(environment_number("LOCAL_WORLD_SIZE").value_or(1), 1); }

int local_rank() {
  return std::clamp(environment_number("LOCAL_RANK").value_or(0), 0, local_ranks() - 1);
}

std::size_t peak_resident_bytes() {
  // getrusage's figure survives exec, so it can be that of the program that started this one.
  std::ifstream status("/proc/self/status");
  std::size_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes << 10;
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::size_t>(usage.ru_maxrss) << 10;
}

double process_cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

std::optional<int> environment_number(const char* name) {
  const char* text = std::getenv(name);
  return text ? parse_number<int>(text) : std::nullopt;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace reelfeed
