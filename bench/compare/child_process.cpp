#include "bench/compare/child_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cstdlib>

#include "core/text.hpp"
#include "io/descriptor.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed::bench {

std::optional<std::filesystem::path> find_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  for (const auto folder : split(path ? path : "", ':')) {
    auto file = std::filesystem::path(folder) / name;
    if (access(file.c_str(), X_OK) == 0) return file;
  }
  return std::nullopt;
}

int run_logged(std::vector<std::string> command, std::vector<std::string> environment,
               const std::filesystem::path& log) {
  const Descriptor out(open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!out) throw OutputError(log, errno_text());
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::vector<char*> variables;
  for (char** variable = environ; *variable; ++variable) variables.push_back(*variable);
  for (std::string& variable : environment) {
    if (!std::getenv(variable.substr(0, variable.find('=')).c_str()))
      variables.push_back(variable.data());
  }
  variables.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out.get(), STDERR_FILENO);
  pid_t child = 0;
  errno = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), variables.data());
  const std::string failure = errno == 0 ? "" : errno_text();
  posix_spawn_file_actions_destroy(&actions);
  if (!failure.empty()) throw Error(command[0] + " cannot be started: " + failure);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace reelfeed::bench
