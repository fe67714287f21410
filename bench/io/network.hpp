#pragma once
#include <functional>

#include "bench/io/sweep.hpp"

namespace reelfeed::bench {

bool is_network_path(const std::string& path);

/// Reads random ranges of the objects that `options.paths` name, all on one server, through a queue
/// like the product's and past the disk cache. `progress` is as for sweep_io(). Throws Error.
Table sweep_network(const IoOptions& options,
                    const std::function<void(std::size_t, std::size_t)>& progress);

}  // namespace reelfeed::bench
