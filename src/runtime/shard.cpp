#include "reelfeed/shard.hpp"

#include <fmt/core.h>

#include <string>

#include "core/host.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// The variable which shows that this process was started as one of several, if any does.
const char* sign_of_other_ranks() {
  // The innermost launcher counts, and mpirun may itself run in a step of Slurm's.
  for (const char* size : {"HOROVOD_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE",
                           "PMI_SIZE", "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const auto count = environment_number(size)) return *count > 1 ? size : nullptr;
  }
  // A batch script has SLURM_NTASKS too, though it is one process, but it is in no step.
  if (environment_number("SLURM_STEP_ID") && environment_number("SLURM_NTASKS").value_or(1) > 1)
    return "SLURM_NTASKS";
  for (const char* rank :
       {"RANK", "LOCAL_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "SLURM_PROCID"}) {
    if (environment_number(rank).value_or(0) > 0) return rank;
  }
  return nullptr;
}

[[noreturn]] void refuse_unclear_shard(const std::string& cause) {
  throw UsageError(cause +
                   ", so it is unclear which data this process is to take; start torch.distributed "
                   "first, or give shard and shards (0 and 1 for all of it)");
}

Shard shard_of_environment() {
  if (const auto size = environment_number("WORLD_SIZE")) {
    if (*size <= 1) return {};
    if (const auto rank = environment_number("RANK")) return {*rank, *size};
    refuse_unclear_shard("WORLD_SIZE is set, but RANK is no number");
  }
  if (const char* sign = sign_of_other_ranks())
    refuse_unclear_shard(fmt::format("{} is {}", sign, environment_number(sign).value_or(0)));
  return {};
}

}  // namespace

Shard choose_shard(std::optional<int> index, std::optional<int> count) {
  if (index.has_value() != count.has_value())
    throw UsageError("give both shard and shards, or neither");
  const Shard shard = index && count ? Shard{*index, *count} : shard_of_environment();
  if (shard.index < 0 || shard.index >= shard.count)
    throw UsageError(fmt::format("there is no shard {} of {}", shard.index, shard.count));
  return shard;
}

}  // namespace reelfeed
