#pragma once
#include <functional>

#include "reelfeed/cluster.hpp"

namespace reelfeed::cli {

/// Parses the command line, and returns the command that it asks for. The program's own name
/// selects one of the classic programs. Throws UsageError.
std::function<int()> parse_arguments(int argc, char** argv, Cluster* cluster);

}  // namespace reelfeed::cli
