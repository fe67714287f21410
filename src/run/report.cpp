#include "reelfeed/report.hpp"

#include <nlohmann/json.hpp>

#include "reelfeed/error.hpp"
#include "reelfeed/system.hpp"

namespace reelfeed {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskRecord, input, first_frame, frames, rank, thread, host,
                                   device, start_seconds, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DecoderUse, input, decoder, reason, frames)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StageTime, name, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunReport, frames, resumed_frames, seconds, device, ranks,
                                   threads, stages, slowest_stage, decoders, skipped, notes, tasks,
                                   cpu_seconds, peak_host_bytes, peak_device_bytes)

namespace {

constexpr const char* kFormat = "reelfeed-report";
constexpr int kReportVersion = 1;

}  // namespace

std::string RunReport::to_json() const {
  json document = *this;
  document["format"] = kFormat;
  document["version"] = kReportVersion;
  document["reelfeed"] = version();
  document["shard"] = shard;
  document["shards"] = shards;
  document["rate"] = rate();
  document["steady_rate"] = steady_rate ? json(*steady_rate) : json();
  return document.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

RunReport RunReport::from_json(const std::string& text) {
  try {
    const json document = json::parse(text);
    if (document.at("format") != kFormat || document.at("version") > kReportVersion) {
      throw InputError("not a report that this release of reelfeed reads");
    }
    auto report = document.get<RunReport>();
    if (const json& rate = document.at("steady_rate"); !rate.is_null()) report.steady_rate = rate;
    report.shard = document.value("shard", 0);
    report.shards = document.value("shards", 1);
    return report;
  } catch (const json::exception& error) {
    throw InputError(std::string("not a reelfeed report: ") + error.what());
  }
}

}  // namespace reelfeed
