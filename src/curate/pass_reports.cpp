#include "curate/pass_reports.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace reelfeed {
namespace {

void add_new_lines(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  const std::set<std::string> known(lines.begin(), lines.end());
  for (const std::string& line : more) {
    if (!known.contains(line)) lines.push_back(line);
  }
}

}  // namespace

void add_pass(RunReport& whole, const RunReport& pass, double start) {
  add_new_lines(whole.skipped, pass.skipped);
  add_new_lines(whole.notes, pass.notes);
  add_new_lines(whole.warnings, pass.warnings);
  for (TaskRecord task : pass.tasks) {
    task.start_seconds += start;
    whole.tasks.push_back(std::move(task));
  }
  whole.stages.resize(pass.stages.size());
  for (std::size_t i = 0; i < pass.stages.size(); ++i)
    whole.stages[i] = {pass.stages[i].name, whole.stages[i].seconds + pass.stages[i].seconds};
  whole.slowest_stage = std::ranges::max(whole.stages, {}, &StageTime::seconds).name;

  std::map<std::tuple<std::string, std::string, std::string>, std::int64_t> decoded;
  whole.decoders.insert(whole.decoders.end(), pass.decoders.begin(), pass.decoders.end());
  for (const DecoderUse& use : whole.decoders)
    decoded[{use.input, use.decoder, use.reason}] += use.frames;
  whole.decoders.clear();
  for (const auto& [use, frames] : decoded)
    whole.decoders.push_back({std::get<0>(use), std::get<1>(use), std::get<2>(use), frames});

  whole.ranks = std::max(whole.ranks, pass.ranks);
  whole.threads = std::max(whole.threads, pass.threads);
  whole.peak_host_bytes = std::max(whole.peak_host_bytes, pass.peak_host_bytes);
  whole.peak_device_bytes = std::max(whole.peak_device_bytes, pass.peak_device_bytes);
}

}  // namespace reelfeed
