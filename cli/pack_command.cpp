#include <fmt/core.h>

#include <cstdint>
#include <string>

#include "cli/commands.hpp"
#include "cli/run_session.hpp"

namespace reelfeed::cli {
namespace {

std::string decimal_bytes(std::int64_t bytes) {
  const char* prefix = "kMGTP";
  double amount = static_cast<double>(bytes) / 1000;
  for (; amount >= 1000 && prefix[1] != '\0'; amount /= 1000) ++prefix;
  return fmt::format("{:.1f} {}B", amount, *prefix);
}

std::string counted(std::int64_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void print_pack_summary(const PackReport& report) {
  fmt::print("{}: {} before, {} packed{}\n", counted(report.videos, "video"),
             decimal_bytes(report.source_bytes), decimal_bytes(report.packed_bytes),
             report.copied_files > 0
                 ? fmt::format("; {} copied", counted(report.copied_files, "other file"))
                 : "");
  if (!report.sample) return;
  const PackSample& sample = *report.sample;
  fmt::print("luma PSNR in a sample of {}: {:.1f} dB\n", counted(sample.videos, "video"),
             sample.psnr);
  fmt::print("pictures decoded for a clip of 8 frames at stride 4: {:.1f} before, {:.1f} packed\n",
             sample.pictures_before, sample.pictures_after);
}

}  // namespace

int pack_command(const PackArguments& arguments, Cluster* cluster) {
  const PackOptions& options = arguments.options;
  RunSession session(options.run, arguments.verbose, cluster);
  const std::optional<PackReport> report =
      cluster ? cluster->pack(options, session.observer()) : pack(options, session.observer());
  if (!report) return kDone;
  const int status = session.finish(report->run);
  if (!options.writes_shards()) print_pack_summary(*report);
  return status;
}

}  // namespace reelfeed::cli
