// Which part of the data a process takes.
#pragma once
#include <optional>

namespace reelfeed {

struct Shard {
  int index = 0;
  int count = 1;
};

/// The shard as given, or else as RANK and WORLD_SIZE say; a lone process takes everything.
/// Throws UsageError if there is no such shard, or if another launcher started several processes:
/// they may be ranks of one job, or jobs of their own.
Shard choose_shard(std::optional<int> index, std::optional<int> count);

}  // namespace reelfeed
