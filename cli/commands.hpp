// What each command does once its arguments are parsed. Each returns the exit status, or throws.
#pragma once
#include <string>
#include <vector>

#include "bench/compare/comparison.hpp"
#include "reelfeed/cluster.hpp"

namespace reelfeed::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kWrongUsage = 2;
inline constexpr int kSkippedSome = 3;

struct RunArguments {
  RunOptions options;
  bool verbose = false;
  CurateOptions curation{};
};

struct PackArguments {
  PackOptions options;
  bool verbose = false;
};

/// `cluster` is null unless an MPI launcher started several ranks.
int run_command(const RunArguments& arguments, Cluster* cluster);
int pack_command(const PackArguments& arguments, Cluster* cluster);
int probe_command(const std::vector<std::string>& inputs, int stream, bool json);
int doctor_command();
int compare_command(const bench::CompareOptions& options);

/// Prints one line to standard error, whatever characters a file name in it has.
void complain(std::string_view message);

/// The signal that interrupted a run, or 0.
int interrupting_signal();

}  // namespace reelfeed::cli
