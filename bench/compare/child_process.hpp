#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace reelfeed::bench {

/// The program of this name on the PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);

/// Runs a program without a shell, with all that it prints going to `log`. `environment` holds
/// NAME=VALUE for variables that are not set already. Returns the exit status, or 128 + the signal.
int run_logged(std::vector<std::string> command, std::vector<std::string> environment,
               const std::filesystem::path& log);

}  // namespace reelfeed::bench
