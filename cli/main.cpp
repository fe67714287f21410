#include <fmt/core.h>
#include <malloc.h>
extern "C" {
#include <libavutil/log.h>
}

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/missync_command.hpp"

namespace reelfeed::cli {

void complain(std::string_view message) {
  std::string line = "reelfeed: ";
  for (const char c : message) {
    const bool is_control = static_cast<unsigned char>(c) < ' ';
    line += is_control ? fmt::format("\\x{:02x}", static_cast<int>(c)) : std::string(1, c);
  }
  std::fputs((line + "\n").c_str(), stderr);
}

namespace {

int run_program(int argc, char** argv, std::unique_ptr<Cluster>& cluster) {
  const auto fail = [&](const std::exception& error, int status) {
    // All ranks fail alike, and only the master reports it. If another exited with an error first,
    // mpirun could kill the master before it has printed.
    if (cluster && !cluster->is_master()) return kDone;
    complain(error.what());
    return status;
  };
  try {
    cluster = Cluster::join();
    return parse_arguments(set_aside_checked_command(argc, argv), argv, cluster.get())();
  } catch (const UsageError& error) {
    return fail(error, kWrongUsage);
  } catch (const std::exception& error) {
    return fail(error, kFailed);
  }
}

}  // namespace
}  // namespace reelfeed::cli

int main(int argc, char** argv) {
  // Decoders free and allocate whole frames. By default, glibc would give each back to the kernel.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  if (!std::getenv("REELFEED_FFMPEG_LOG")) av_log_set_level(AV_LOG_QUIET);
  setenv("SVT_LOG", "1", 0);      // SVT-AV1 has no other way to be told to print only errors.
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then an error like a full disk.

  std::unique_ptr<reelfeed::Cluster> cluster;
  const int status = reelfeed::cli::run_program(argc, argv, cluster);
  std::fflush(nullptr);
  if (cluster) cluster->leave(status);
  if (const int signal = reelfeed::cli::interrupting_signal(); signal != 0 && status != 0) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);  // So that a calling shell script stops too.
  }
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return status;
#else
  std::_Exit(status);  // The kernel takes CUDA down faster than its exit handlers do.
#endif
}
