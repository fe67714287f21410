#include "run/statistics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

namespace reelfeed {

void Statistics::add_worker(const Worker& worker) {
  workers_[worker.rank] = worker;
  report_.threads += worker.threads;
  if (!worker.note.empty()) add_note(worker.note);
}

void Statistics::add_task(const std::string& input, std::int64_t first_frame, int rank,
                          const Result& result) {
  const Worker& worker = workers_.at(rank);
  report_.tasks.push_back({input, first_frame, result.frames, rank, result.thread, worker.host,
                           worker.device, std::max(0.0, seconds() - result.seconds),
                           result.seconds});
  report_.frames += result.frames;
  for (const auto& why : result.skipped) add_skipped(why);
  for (const auto& use : result.decoders)
    decoded_[{use.input, use.decoder, use.reason}] += use.frames;
}

void Statistics::add_note(const std::string& note) {
  if (noted_.insert(note).second) report_.notes.push_back(note);
}

void Statistics::add_warning(const std::string& note) {
  if (!noted_.contains(note)) report_.warnings.push_back(note);
  add_note(note);
}

void Statistics::add_memory(std::size_t host_bytes, std::size_t device_bytes) {
  report_.peak_host_bytes = std::max(report_.peak_host_bytes, host_bytes);
  report_.peak_device_bytes = std::max(report_.peak_device_bytes, device_bytes);
}

void Statistics::sample(std::int64_t frames) {
  // One sample for each 1% of growth is enough to find the first fifth, however long the run.
  if (samples_.empty() || frames > samples_.back().second + samples_.back().second / 100) {
    samples_.emplace_back(seconds(), frames);
  }
}

std::vector<TaskRecord> Statistics::take_new_tasks() {
  const auto fresh =
      std::span(report_.tasks).subspan(std::exchange(tasks_taken_, report_.tasks.size()));
  return {fresh.begin(), fresh.end()};
}

std::optional<double> Statistics::steady_rate() const {
  const auto warm =
      std::ranges::find_if(samples_, [&](auto& s) { return 5 * s.second >= report_.frames; });
  if (warm == samples_.end() || 2 * warm->second > report_.frames || report_.frames == 0)
    return std::nullopt;
  return static_cast<double>(report_.frames - warm->second) / (report_.seconds - warm->first);
}

RunReport Statistics::finish() {
  if (report_.seconds == 0) stop_clock();
  report_.steady_rate = steady_rate();
  report_.cpu_seconds = process_cpu_seconds() - cpu_at_start_;
  add_memory(peak_resident_bytes(), 0);
  std::set<std::string> devices;
  for (const auto& worker : workers_) devices.insert(worker.second.device);
  report_.device = fmt::format("{}", fmt::join(devices, ", "));
  for (std::size_t i = 0; i < stages_.size(); ++i)
    report_.stages.push_back({kStageNames[i], stages_[i]});
  report_.slowest_stage = std::ranges::max(report_.stages, {}, &StageTime::seconds).name;
  for (const auto& [use, frames] : decoded_) {
    report_.decoders.push_back({std::get<0>(use), std::get<1>(use), std::get<2>(use), frames});
  }
  return std::move(report_);
}

}  // namespace reelfeed
